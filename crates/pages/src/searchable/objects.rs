//! The objects of a PDF, which are written as soon as they are made. Only their places are kept.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use pdf_writer::{Chunk, Filter, Ref, Stream};

/// The second row tells programs that the file is not text.
const HEADER: &[u8] = b"%PDF-1.7\n%\xE2\xE3\xCF\xD3\n";

#[derive(Default)]
pub(super) struct Objects {
    /// Where each object starts, in the order of their numbers from 1.
    offsets: Vec<u64>,
    written: u64,
}

pub(super) fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}

impl Objects {
    /// Takes a number for an object that must be written later.
    pub fn reserve(&mut self) -> Ref {
        self.offsets.push(0);
        Ref::new(self.offsets.len() as i32)
    }

    /// `make` must add just the object with this number.
    pub fn write(&mut self, id: Ref, out: &mut dyn Write, make: impl FnOnce(&mut Chunk, &mut Self)) -> io::Result<()> {
        if self.written == 0 {
            out.write_all(HEADER)?;
            self.written = HEADER.len() as u64;
        }
        let mut chunk = Chunk::new();
        make(&mut chunk, self);
        self.offsets[id.get() as usize - 1] = self.written;
        self.written += chunk.len() as u64;
        out.write_all(chunk.as_bytes())
    }

    /// Writes a new object.
    pub fn add(&mut self, out: &mut dyn Write, make: impl FnOnce(&mut Chunk, Ref)) -> io::Result<Ref> {
        let id = self.reserve();
        self.write(id, out, |chunk, _| make(chunk, id))?;
        Ok(id)
    }

    /// Writes a new stream, compressed. `describe` may add to its dictionary.
    pub fn add_stream(
        &mut self,
        bytes: &[u8],
        out: &mut dyn Write,
        describe: impl FnOnce(&mut Stream),
    ) -> io::Result<Ref> {
        let compressed = compress(bytes)?;
        self.add(out, |chunk, id| describe(chunk.stream(id, &compressed).filter(Filter::FlateDecode)))
    }

    /// Ends the file with the table of its objects. `pdf-writer` makes that only for a file that is wholly in memory.
    pub fn finish(self, catalog: Ref, information: Ref, out: &mut dyn Write) -> io::Result<()> {
        let size = self.offsets.len() + 1;
        let rows: String = self.offsets.iter().map(|offset| format!("{offset:010} 00000 n \n")).collect();
        let trailer = format!("<< /Size {size} /Root {} 0 R /Info {} 0 R >>", catalog.get(), information.get());
        write!(
            out,
            "xref\n0 {size}\n0000000000 65535 f \n{rows}trailer\n{trailer}\nstartxref\n{}\n%%EOF\n",
            self.written
        )
    }
}
