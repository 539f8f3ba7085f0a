//! One line of ground truth.

use std::sync::Arc;

use ocrtrain_files::{Kind, Origin, Problem};
use ocrtrain_image::{Decoded, Image, ImageFile};
use ocrtrain_text::{Order, clean_line, describe, reorder};
use twox_hash::XxHash3_64;

use crate::stored::Stored;

const MAX_CHARACTERS: usize = 2_000;
const PNG_SIGNATURE: &[u8] = b"\x89PNG";

/// An unscaled line image, kept as a PNG, with its transcription.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub(crate) png: Stored,
    pub(crate) width: u32,
    pub(crate) height: u32,
    pub(crate) image_hash: u64,
    pub(crate) text: Arc<str>,
    pub(crate) order: Order,
    /// Whether the text is vertical. If it is, the image has already been rotated to lie flat.
    pub(crate) vertical: bool,
    pub(crate) origin: Origin,
    /// The fingerprint of the page from which `draft` or `align` cut it.
    pub(crate) cut_from: Option<u64>,
}

impl Line {
    /// Creates a line, and cleans its text. It fails if the text is empty, is too long or has a control character.
    pub fn new(image: &Image, text: &str, order: Order, origin: Origin) -> Result<Self, Problem> {
        Self::with_png(Stored::Memory(image.to_png()?.into()), image, text, order, origin)
    }

    /// Creates a line from the bytes of an image file.
    pub(crate) fn from_file(bytes: Stored, text: &str, order: Order, origin: Origin) -> Result<Self, Problem> {
        let decoded = ImageFile::new(&bytes).decode_line()?;
        Self::from_decoded(bytes, decoded, text, order, origin)
    }

    /// Creates a line from an image file that has been decoded already. A PNG that needs no rotating is kept as it is.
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
        Self::new(&decoded.into_shown(), text, order, origin)
    }

    fn with_png(png: Stored, image: &Image, text: &str, order: Order, origin: Origin) -> Result<Self, Problem> {
        let text = clean_line(text, order);
        check_text(&text)?;
        Ok(Self {
            png,
            width: image.width() as u32,
            height: image.height() as u32,
            image_hash: image.fingerprint(),
            text: text.into(),
            order,
            vertical: false,
            origin,
            cut_from: None,
        })
    }

    /// Decodes the image.
    pub fn image(&self) -> Result<Image, Problem> {
        // It was decoded once before, so only its copy in a file of records can be at fault.
        let decoded = ImageFile::new(&self.png).decode_line().map_err(|cause| {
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

    /// Returns the transcription as it stands on the page from left to right.
    pub fn visual_text(&self) -> String {
        match self.order {
            Order::Visual => self.text().into(),
            Order::Logical => reorder(&self.text),
        }
    }

    /// Whether the text is vertical. If it is, the image has been rotated to lie flat.
    pub fn is_vertical(&self) -> bool {
        self.vertical
    }

    /// Returns the line marked as vertical text. Its image is rotated, unless it [lies flat](Image::lies_flat) already.
    pub fn as_vertical(&self) -> Result<Self, Problem> {
        if self.vertical {
            return Ok(self.clone());
        }
        let image = self.image()?;
        let flat = if image.lies_flat() {
            self.clone()
        } else {
            Self::new(&image.turned_left(), &self.text, self.order, self.origin.clone())?
        };
        Ok(Self { vertical: true, cut_from: self.cut_from, ..flat })
    }

    /// Where the line came from.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The fingerprint of the page from which `draft` or `align` cut it, if one of them did.
    pub fn cut_from(&self) -> Option<u64> {
        self.cut_from
    }

    /// A hash that it shares with the other lines of its page, if it is known to be from one.
    pub fn page_hash(&self) -> Option<u64> {
        let of_file = |page: u32| XxHash3_64::oneshot_with_seed(page.into(), self.origin.path().as_bytes());
        self.cut_from.or(self.origin.page().map(of_file))
    }

    /// The same image with a text that is only to be scored against, and so may be empty.
    pub fn scored_against(&self, text: &str) -> Self {
        Self { text: clean_line(text, self.order).into(), ..self.clone() }
    }

    /// Makes it a line that is not known to be from any page.
    pub fn forget_page(&mut self) {
        self.cut_from = None;
    }

    /// A hash of the pixels, which is the same for every copy of the image in any lossless format.
    pub fn image_hash(&self) -> u64 {
        self.image_hash
    }
}

/// Refuses a cleaned transcription that cannot be trained on.
pub(crate) fn check_text(text: &str) -> Result<(), Problem> {
    if text.is_empty() {
        return Err(Kind::Empty.problem("the transcription is empty", "type the line's text or remove the line"));
    }
    if let Some(control) = text.chars().find(|character| character.is_control()) {
        let cause = format!("the transcription has the control character {}", describe(control));
        return Err(Kind::InvisibleCharacter.problem(cause, "remove it"));
    }
    let count = text.chars().count();
    if count > MAX_CHARACTERS {
        let cause = format!("the transcription has {count} characters, and the limit is {MAX_CHARACTERS}");
        return Err(Kind::Undecodable.problem(cause, "split the line"));
    }
    Ok(())
}
