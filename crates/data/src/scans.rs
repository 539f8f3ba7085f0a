//! Scanned pages, and the names of the files that are made for their lines.

use std::fs::File;
use std::path::Path;

use memmap2::Mmap;
use ocrtrain_files::{Error, InFile, Problem};
use ocrtrain_image::{Image, ImageFile};
use ocrtrain_layout::PageLayout;

use crate::stored;

pub use crate::input::{PageImages, image_stem};

/// Whether a file's name says that it is an image.
pub fn is_image(path: &Path) -> bool {
    image_stem(&path.to_string_lossy()).is_some()
}

/// A file of one or more pages. It is mapped, so only the parts that are used take up memory.
pub struct ScanFile(Mmap);

impl ScanFile {
    /// Opens a file of any format.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Ok(Self(File::open(path).and_then(|file| stored::map(&file)).in_file(path)?))
    }

    /// The numbers of the pages of an image file. A TIFF's thumbnails have numbers too, but are left out.
    pub fn pages(&self) -> Vec<u32> {
        let mut pages = Vec::new();
        if let ImageFile::Tiff(tiff) = ImageFile::new(&self.0) {
            pages.extend(tiff.full_pages());
        }
        if pages.is_empty() { vec![0] } else { pages }
    }

    /// Decodes a page of an image file, and rotates it as the file says unless only the stored page fits `layout`.
    ///
    /// It also returns whether the file asks for no rotation.
    pub fn decode(&self, page: u32, layout: Option<&PageLayout>) -> Result<(Image, bool), Problem> {
        let decoded = ImageFile::new(&self.0).decode_page(page)?;
        let is_as_stored = decoded.is_stored_as_shown();
        let (image, _) = decoded.into_fitting(|size| layout.is_none_or(|layout| layout.scale(size).is_ok()));
        Ok((image, is_as_stored))
    }

    /// Gives back the memory of the parts that have been read. They are read from the file again if they are needed.
    pub fn release_memory(&self) {
        #[cfg(unix)]
        #[allow(unsafe_code)]
        // SAFETY: the mapping is shared and read-only, so dropping its pages changes no byte that can be seen in it.
        let _ = unsafe { self.0.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    }
}

impl AsRef<[u8]> for ScanFile {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
