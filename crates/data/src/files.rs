//! Reading whole files, and writing them so that they appear complete or not at all.

use std::io::{BufWriter, Write};
use std::{fs, path::Path};

use atomic_write_file::AtomicWriteFile;

use crate::{Error, Problem};

/// For box files, lists and training text.
const MAX_TEXT_BYTES: u64 = 256 << 20;

/// A file's bytes.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|cause| Error::new(path, cause))
}

/// A file's text.
pub fn read_text(path: &Path) -> Result<String, Error> {
    read_text_within(path, MAX_TEXT_BYTES)
}

pub(crate) fn read_text_within(path: &Path, limit: u64) -> Result<String, Error> {
    ocrtrain_text::decode(&read_within(path, limit)?).map_err(|cause| Error::new(path, cause))
}

/// Refuses a file of more than `limit` bytes without reading it.
pub(crate) fn read_within(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    match fs::metadata(path).map_or(0, |metadata| metadata.len()) {
        size if size > limit => Err(Error::new(
            path,
            Problem::new(format!("it has {size} bytes, and the limit for such a file is {limit}; split it")),
        )),
        _ => read_bytes(path),
    }
}

/// Replaces a file with these bytes.
pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    write_with(path, |file| Ok(file.write_all(bytes)?))
}

/// Replaces a file with what `fill` writes, making its folder if need be. On any failure the old file stays.
pub fn write_with<T>(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<&mut fs::File>) -> Result<T, Problem>,
) -> Result<T, Error> {
    let write = || {
        if path.is_dir() {
            return Err(Problem::new("it is a folder; give the name of a file"));
        }
        fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        let mut file = AtomicWriteFile::open(path)?;
        let mut buffered = BufWriter::new(file.as_file_mut());
        let result = fill(&mut buffered)?;
        buffered.flush()?;
        drop(buffered);
        file.commit()?;
        Ok(result)
    };
    write().map_err(|cause| Error::new(path, Problem::new(format!("cannot write it: {cause}"))))
}
