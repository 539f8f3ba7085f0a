//! One line of ground truth.

use std::{fmt, path::Path, sync::Arc};

use ocrtrain_text::{Order, clean_line, describe, reorder};

use crate::image_file::{Decoded, ImageFile};
use crate::{Image, Kind, Problem, stored::Stored};

const MAX_CHARACTERS: usize = 2_000;
const PNG_SIGNATURE: &[u8] = b"\x89PNG";

/// Where a line came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub(crate) file: Arc<str>,
    /// From 0, where the file is made of pages.
    pub(crate) page: Option<u32>,
    /// From 1, where the file holds several lines.
    pub(crate) number: Option<u32>,
}

impl Origin {
    /// A whole file.
    pub fn file(path: &Path) -> Self {
        Self { file: path.to_string_lossy().into(), page: None, number: None }
    }

    /// The file.
    pub fn path(&self) -> &str {
        &self.file
    }

    /// The page within it, from 0, if that is known.
    pub fn page(&self) -> Option<u32> {
        self.page
    }

    /// The line within it, from 1, if it can hold several.
    pub fn number(&self) -> Option<u32> {
        self.number
    }

    pub(crate) fn line(&self, page: Option<u32>, number: u32) -> Self {
        Self { file: self.file.clone(), page, number: Some(number) }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.file)?;
        self.number.map_or(Ok(()), |number| write!(out, ", text line {number}"))
    }
}

/// An unscaled line image, kept as a PNG, with its transcription.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub(crate) png: Stored,
    pub(crate) width: u32,
    pub(crate) height: u32,
    pub(crate) image_hash: u64,
    pub(crate) text: Arc<str>,
    pub(crate) order: Order,
    /// Whether the line ran down the page. The image has already been turned to lie flat.
    pub(crate) vertical: bool,
    pub(crate) origin: Origin,
}

impl Line {
    /// Cleans the text, and refuses it if it is empty.
    pub fn new(image: &Image, text: &str, order: Order, origin: Origin) -> Result<Self, Problem> {
        Self::with_png(Stored::Memory(image.to_png()?.into()), image, text, order, origin)
    }

    /// From the bytes of an image file.
    pub(crate) fn from_file(bytes: Stored, text: &str, order: Order, origin: Origin) -> Result<Self, Problem> {
        let decoded = ImageFile::new(&bytes).line()?;
        Self::from_decoded(bytes, decoded, text, order, origin)
    }

    /// The file's bytes are kept as they are if they are a PNG that needs no turning.
    pub(crate) fn from_decoded(
        bytes: Stored,
        decoded: Decoded,
        text: &str,
        order: Order,
        origin: Origin,
    ) -> Result<Self, Problem> {
        if bytes.starts_with(PNG_SIGNATURE) && decoded.is_stored_as_shown() {
            return Self::with_png(bytes, &decoded.stored, text, order, origin);
        }
        Self::new(&decoded.shown(), text, order, origin)
    }

    fn with_png(png: Stored, image: &Image, text: &str, order: Order, origin: Origin) -> Result<Self, Problem> {
        let text = clean_line(text, order);
        check_text(&text)?;
        Ok(Self {
            png,
            width: image.width as u32,
            height: image.height as u32,
            image_hash: image.hash(),
            text: text.into(),
            order,
            vertical: false,
            origin,
        })
    }

    /// Decodes the image.
    pub fn image(&self) -> Result<Image, Problem> {
        // It was decoded once before, so only its copy in a file of records can be at fault.
        let decoded = ImageFile::new(&self.png).line().map_err(|cause| {
            Problem::new(format!("its copy in the line records is damaged ({cause}); run `ocrtrain extract` again"))
        })?;
        Ok(decoded.stored)
    }

    /// The image as a PNG file.
    pub fn png(&self) -> &[u8] {
        &self.png
    }

    /// The image's width and height.
    pub fn size(&self) -> (usize, usize) {
        (self.width as usize, self.height as usize)
    }

    /// The transcription, in its own [`order`](Self::order).
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The order in which the file gave the text.
    pub fn order(&self) -> Order {
        self.order
    }

    /// The transcription from left to right.
    pub fn visual_text(&self) -> String {
        if self.order == Order::Visual { self.text().into() } else { reorder(&self.text) }
    }

    /// Whether it ran down the page. Its image has been turned to lie flat.
    pub fn is_vertical(&self) -> bool {
        self.vertical
    }

    /// The line as one that ran down the page. Its image is turned, unless it [lies flat](Image::lies_flat) already.
    pub fn as_vertical(&self) -> Result<Self, Problem> {
        let standing = (!self.vertical).then(|| self.image()).transpose()?.filter(|image| !image.lies_flat());
        let turned = standing.map(|image| Self::new(&image.turned_left(), &self.text, self.order, self.origin.clone()));
        Ok(Self { vertical: true, ..turned.unwrap_or_else(|| Ok(self.clone()))? })
    }

    /// Where it came from.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// A hash of the pixels, which is the same for every copy of the image in any lossless format.
    pub fn image_hash(&self) -> u64 {
        self.image_hash
    }
}

pub(crate) fn check_text(text: &str) -> Result<(), Problem> {
    if let Some(control) = text.chars().find(|character| character.is_control()) {
        return Err(Kind::InvisibleCharacter
            .problem(format!("the transcription has the control character {}", describe(control)), "remove it"));
    }
    match text.chars().count() {
        0 => Err(Kind::Empty.problem("the transcription is empty", "type the line's text or remove the line")),
        count if count > MAX_CHARACTERS => Err(Problem::new(format!(
            "the transcription has {count} characters, and the limit is {MAX_CHARACTERS}; split the line"
        ))),
        _ => Ok(()),
    }
}
