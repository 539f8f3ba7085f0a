//! Shaping: from a line of text to positioned glyphs, with the font's kerning, ligatures and marks.
//!
//! A vertical line is shaped lying on its left side, as Tesseract reads it, so everything after this works along x.

use std::ops::Range;

use harfrust::{Buffer, BufferFlags, Direction, Feature, GlyphId, ShapeOptions, ShaperFont, Tag};
use icu_properties::{CodePointMapData, props::VerticalOrientation};
use ocrtrain_text::{is_mark, is_right_to_left, script_of};
use unicode_bidi::{Level, ParagraphBidiInfo};

use crate::{Error, Font, words::drawn_text};

/// How far above the baseline the middle of an ideograph lies, in ems.
const MIDLINE: f32 = 0.38;
/// In ems, for a font that has no glyph for the space.
const SPACE: f32 = 0.25;
/// From an ASCII character to its fullwidth form.
const TO_FULLWIDTH: u32 = 0xFEE0;
/// Space between their letters would cut the strokes that join them.
const JOINED_SCRIPTS: [&str; 8] =
    ["Arabic", "Syriac", "Nko", "Mongolian", "Adlam", "Devanagari", "Bengali", "Gurmukhi"];

/// Which way lines run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Writing {
    /// Across the page, in the direction of their script.
    #[default]
    Horizontal,
    /// Down the page, from the right. Latin letters and digits lie on their sides.
    Vertical,
    /// The same with every character upright. As in Tesseract, ASCII is drawn in its fullwidth forms, and those are
    /// labelled as ASCII.
    VerticalUpright,
}

impl Writing {
    /// A row of text as it is drawn and labelled.
    pub(crate) fn label(self, row: &str) -> String {
        let narrowed =
            |c: char| u32::from(c).checked_sub(TO_FULLWIDTH).and_then(char::from_u32).filter(char::is_ascii_graphic);
        match self {
            Self::VerticalUpright => drawn_text(row).chars().map(|c| narrowed(c).unwrap_or(c)).collect(),
            _ => drawn_text(row),
        }
    }
}

/// A font at a size.
#[derive(Clone, Copy)]
pub(crate) struct Pen<'a> {
    pub font: &'a Font,
    /// Tells apart the fonts that share a cache of glyphs.
    pub font_number: usize,
    /// Pixels to the em.
    pub size: f32,
    /// Extra space after each cluster, in ems.
    pub spacing: f32,
    /// Extra width of each space, in ems.
    pub word_spacing: f32,
    /// Thickens the strokes, or thins them if negative.
    pub exposure: i8,
    pub writing: Writing,
}

/// A glyph with its origin in pixels, rightwards and downwards from the start of the baseline.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    pub id: GlyphId,
    pub x: f32,
    pub y: f32,
    /// Whether it lies on its left side, so as to stand upright in a vertical line.
    pub is_turned: bool,
}

/// Characters that are drawn as a unit, such as a letter with its marks or a ligature.
pub(crate) struct Cluster {
    /// In visual order.
    pub text: String,
    pub glyphs: Vec<Placed>,
    pub span: Range<f32>,
}

impl<'a> Pen<'a> {
    pub fn new(font: &'a Font, size: f32, writing: Writing) -> Self {
        Self { font, font_number: 0, size, spacing: 0.0, word_spacing: 0.0, exposure: 0, writing }
    }

    /// How far the font's lines reach above and below the baseline, in pixels.
    pub fn extents(&self) -> (f32, f32) {
        let line = self.font.face.metrics().scaled_f32(self.size).h_line();
        let (ascent, descent) = line.map_or((0.0, 0.0), |line| (line.ascender, line.descender.abs()));
        (ascent.clamp(0.7 * self.size, 3.0 * self.size).ceil(), descent.clamp(0.2 * self.size, 3.0 * self.size).ceil())
    }

    pub fn width(&self, text: &str) -> Result<f32, Error> {
        Ok(self.shape(text)?.last().map_or(0.0, |cluster| cluster.span.end))
    }

    /// The clusters of a line in logical order, from left to right.
    pub fn shape(&self, text: &str) -> Result<Vec<Cluster>, Error> {
        let level = if is_right_to_left(text) { Level::rtl() } else { Level::ltr() };
        let (levels, runs) = ParagraphBidiInfo::new(text, Some(level)).visual_runs(0..text.len());
        let (shaper, mut clusters) = (ShaperFont::new(&self.font.face), Vec::new());
        for run in runs {
            let backwards = levels[run.start].is_rtl();
            let mut parts = self.split(&text[run]);
            if backwards {
                parts.reverse();
            }
            for part in parts {
                let direction = match backwards {
                    true => Direction::RightToLeft,
                    false if part.starts_with(|first| self.stands_upright(first)) => Direction::TopToBottom,
                    false => Direction::LeftToRight,
                };
                self.shape_run(&shaper, part, direction, &mut clusters)?;
            }
        }
        Ok(clusters)
    }

    fn stands_upright(&self, character: char) -> bool {
        match self.writing {
            Writing::Horizontal => false,
            Writing::Vertical => {
                CodePointMapData::<VerticalOrientation>::new().get(character) != VerticalOrientation::Rotated
            }
            Writing::VerticalUpright => true,
        }
    }

    /// Cuts where the script or the orientation changes. Digits and punctuation stay with the script before them.
    fn split<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let (mut parts, mut start, mut script, mut upright) = (Vec::new(), 0, None, None);
        for (index, character) in text.char_indices().filter(|&(_, character)| !is_mark(character)) {
            let (own_script, own_stance) = (script_of(character), self.stands_upright(character));
            let turns = upright.replace(own_stance).is_some_and(|before| before != own_stance);
            let is_shared = matches!(own_script, "Common" | "Inherited");
            if !is_shared && script.replace(own_script).is_some_and(|before| before != own_script) || turns {
                parts.push(&text[std::mem::replace(&mut start, index)..index]);
            }
        }
        parts.push(&text[start..]);
        parts
    }

    fn shape_run(
        &self,
        shaper: &ShaperFont,
        text: &str,
        direction: Direction,
        clusters: &mut Vec<Cluster>,
    ) -> Result<(), Error> {
        let failure =
            |cause: &dyn std::fmt::Debug| Error::Font(format!("{} cannot shape {text:?}: {cause:?}", self.font.name()));
        let mut buffer = Buffer::new();
        buffer.push_str(text);
        if self.writing == Writing::VerticalUpright {
            let widened = |c: char| {
                char::from_u32(u32::from(c) + TO_FULLWIDTH)
                    .filter(|&wide| c.is_ascii_graphic() && self.font.glyph(wide).is_some())
            };
            buffer.clear();
            text.char_indices().for_each(|(start, c)| buffer.push(widened(c).unwrap_or(c).into(), start as u32));
        }
        buffer.set_direction(direction);
        buffer.guess_segment_properties();
        // The label has no dotted circle under a stray mark, so the image must not either.
        buffer.set_flags(BufferFlags::DO_NOT_INSERT_DOTTED_CIRCLE);
        // Letters that are spaced apart do not form ligatures.
        let is_joined = self.spacing != 0.0 && text.contains(|c| JOINED_SCRIPTS.contains(&script_of(c)));
        let features = [Feature::new(Tag::new(b"liga"), u32::from(self.spacing == 0.0 || is_joined), ..)];
        harfrust::shape(shaper, &mut buffer, ShapeOptions::new().features(&features))
            .map_err(|cause| failure(&cause))?;

        let (scale, is_turned) =
            (self.size / f32::from(self.font.face.units_per_em()), direction == Direction::TopToBottom);
        let glyphs: Vec<_> = buffer.glyph_infos().iter().zip(buffer.glyph_positions()).collect();
        let mut starts: Vec<usize> = glyphs.iter().map(|(glyph, _)| glyph.cluster as usize).collect();
        starts.sort_unstable();
        let mut x = clusters.last().map_or(0.0, |cluster| cluster.span.end);
        for members in glyphs.chunk_by(|a, b| a.0.cluster == b.0.cluster) {
            let (start, left) = (members[0].0.cluster as usize, x);
            let end = starts.get(starts.partition_point(|&other| other <= start)).map_or(text.len(), |&end| end);
            let (characters, is_space) = (text[start..end].chars(), text[start..].starts_with(' '));
            let mut placed = Vec::new();
            for (glyph, position) in members {
                let [right, up, across, down] =
                    [position.x_offset, position.y_offset, position.x_advance, -position.y_advance]
                        .map(|units| (units as f32 * scale).round());
                let id = GlyphId::new(glyph.glyph_id);
                x += match (glyph.glyph_id, is_turned) {
                    (0, _) if is_space => SPACE * self.size,
                    (0, _) => return Err(failure(&"a glyph is missing")),
                    (_, true) => {
                        placed.push(Placed { id, x: x - up, y: -right - MIDLINE * self.size, is_turned });
                        down
                    }
                    (_, false) => {
                        placed.push(Placed { id, x: x + right, y: -up, is_turned });
                        across
                    }
                };
            }
            x += self.size
                * if is_space {
                    self.spacing + self.word_spacing
                } else if is_joined {
                    0.0
                } else {
                    self.spacing
                };
            let text =
                if direction == Direction::RightToLeft { characters.rev().collect() } else { characters.collect() };
            clusters.push(Cluster { text, glyphs: placed, span: left..x });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FontLibrary;

    #[test]
    fn text_is_kerned_ligated_and_ordered() {
        let fonts = FontLibrary::new(&[]).unwrap().select(&["DejaVu Sans".into()]).unwrap();
        let pen = Pen::new(&fonts[0], 100.0, Writing::Horizontal);
        let spaced = Pen { spacing: 0.1, ..pen };
        let texts =
            |pen: Pen, text| pen.shape(text).unwrap().into_iter().map(|cluster| cluster.text).collect::<Vec<_>>();
        assert!(pen.width("AV").unwrap() < pen.width("A").unwrap() + pen.width("V").unwrap() - 3.0);
        assert_eq!(texts(pen, "fit"), ["fi", "t"]);
        assert_eq!(texts(spaced, "fit"), ["f", "i", "t"]);
        assert_eq!(texts(pen, "אבג (דה) 12").concat(), "12 )הד( גבא");
        assert_eq!(spaced.width("كتب").unwrap(), pen.width("كتب").unwrap());
    }
}
