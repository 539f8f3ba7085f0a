//! What one row of a manifest says.

use ocrtrain_files::{Kind, Problem};

use super::labelled::Numbered;
use crate::split::Split;

pub(crate) struct Row {
    /// The line of the file on which it begins, counted from 1.
    pub number: u32,
    pub entry: Entry,
    pub split: Option<Split>,
}

impl Row {
    /// PaddleOCR lets a row give its text to a JSON list of images.
    pub fn for_each_image(self) -> Vec<Self> {
        if let Entry::Line { image, text } = &self.entry
            && image.starts_with('[')
            && let Ok(images) = serde_json::from_str::<Vec<String>>(image)
            && !images.is_empty()
        {
            return images.iter().map(|image| Self { entry: Entry::line(image, text), ..self }).collect();
        }
        vec![self]
    }
}

pub(crate) enum Entry {
    Line {
        image: String,
        text: String,
    },
    /// A photograph with several lines.
    Boxes {
        image: String,
        boxes: Vec<Numbered>,
    },
    /// It stands above the data, and names no image.
    Title(String),
    Unusable(Problem),
}

impl Entry {
    pub fn line(image: &str, text: &str) -> Self {
        let image = image.trim();
        let problem = if image.is_empty() {
            Kind::NoPartner.problem("the row names no image", "add the image's path, or remove the row")
        } else if text.trim().contains('\n') {
            Kind::SeveralLines.problem("the row has several lines of text", "give each line its own image and row")
        } else {
            return Self::Line { image: image.into(), text: text.into() };
        };
        Self::Unusable(problem)
    }
}
