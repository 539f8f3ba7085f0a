//! Shapes a line of text into positioned glyphs, with the font's kerning, ligatures and marks.
//!
//! A vertical line is shaped as if rotated anticlockwise, which is how Tesseract reads it. So everything after this
//! step works along x.

use std::ops::Range;

use harfrust::{Buffer, BufferFlags, Direction, Feature, GlyphId, ShapeOptions, ShaperFont, Tag};
use icu_properties::{CodePointMapData, props::VerticalOrientation};
use ocrtrain_text::{is_mark, is_right_to_left, script_of};
use unicode_bidi::{Level, ParagraphBidiInfo};

use crate::error::Error;
use crate::font::Font;
use crate::writing::{Writing, fullwidth_form};

/// The middle of an ideograph lies this many ems above the baseline.
const MIDLINE: f32 = 0.38;
/// The width of a space, in ems, for a font that has no glyph for it.
const DEFAULT_SPACE: f32 = 0.25;
/// Shaping gives this glyph to a character that the font lacks.
const MISSING_GLYPH: u32 = 0;
/// These scripts get no letter spacing, because it would cut the strokes that join their letters.
const JOINED_SCRIPTS: [&str; 8] =
    ["Arabic", "Syriac", "Nko", "Mongolian", "Adlam", "Devanagari", "Bengali", "Gurmukhi"];

/// A font, with the size and the spacing at which it sets text.
#[derive(Clone, Copy)]
pub(crate) struct Typesetter<'a> {
    pub font: &'a Font,
    /// This tells apart the fonts that share a cache of glyphs.
    pub font_number: usize,
    /// The size of the em, in pixels.
    pub size: f32,
    /// The extra space after each cluster, in ems.
    pub letter_spacing: f32,
    /// The extra width of each space, in ems.
    pub word_spacing: f32,
    /// A positive exposure thickens the strokes, and a negative one thins them.
    pub exposure: i8,
    pub writing: Writing,
}

/// How far a font's lines reach above and below the baseline, in pixels.
pub(crate) struct LineMetrics {
    pub ascent: f32,
    pub descent: f32,
}

impl LineMetrics {
    pub fn height(&self) -> f32 {
        self.ascent + self.descent
    }
}

/// A glyph with the position of its origin, in pixels rightwards and downwards from the start of the baseline.
#[derive(Clone, Copy)]
pub(crate) struct ShapedGlyph {
    pub id: GlyphId,
    /// The index of the substitute that the glyph belongs to, if it is not the font's own.
    pub substitute: Option<usize>,
    pub x: f32,
    pub y: f32,
    /// Whether it is rotated anticlockwise, so that it stands upright in a vertical line.
    pub is_rotated: bool,
}

/// Characters that are drawn as a unit, such as a ligature or a letter with its marks.
pub(crate) struct Cluster {
    /// The characters, in visual order.
    pub text: String,
    pub glyphs: Vec<ShapedGlyph>,
    /// The range of x over which it advances the line.
    pub span: Range<f32>,
}

impl<'a> Typesetter<'a> {
    pub fn new(font: &'a Font, size: f32, writing: Writing) -> Self {
        Self { font, font_number: 0, size, letter_spacing: 0.0, word_spacing: 0.0, exposure: 0, writing }
    }

    /// Returns the font's own metrics, limited to plausible values.
    pub fn line_metrics(&self) -> LineMetrics {
        let stated = self.font.face.metrics().scaled_f32(self.size).h_line();
        let ascent = stated.as_ref().map_or(0.0, |line| line.ascender);
        let descent = stated.as_ref().map_or(0.0, |line| line.descender.abs());
        LineMetrics {
            ascent: ascent.clamp(0.7 * self.size, 3.0 * self.size).ceil(),
            descent: descent.clamp(0.2 * self.size, 3.0 * self.size).ceil(),
        }
    }

    pub fn width(&self, text: &str) -> Result<f32, Error> {
        Ok(self.shape(text)?.last().map_or(0.0, |cluster| cluster.span.end))
    }

    /// Shapes a line that is given in logical order, and returns its clusters from left to right.
    pub fn shape(&self, text: &str) -> Result<Vec<Cluster>, Error> {
        if text.is_empty() {
            return Ok(Vec::new());
        }
        let level = if is_right_to_left(text) { Level::rtl() } else { Level::ltr() };
        let (levels, bidi_runs) = ParagraphBidiInfo::new(text, Some(level)).visual_runs(0..text.len());
        let shaper = ShaperFont::new(&self.font.face);
        let mut clusters = Vec::new();
        for bidi_run in bidi_runs {
            let runs_leftwards = levels[bidi_run.start].is_rtl();
            let runs = self.split_into_runs(&text[bidi_run]);
            let mut runs: Vec<&str> = runs.into_iter().flat_map(|run| self.split_by_font(run)).collect();
            if runs_leftwards {
                runs.reverse();
            }
            for run in runs {
                let direction = if runs_leftwards {
                    Direction::RightToLeft
                } else if run.starts_with(|first| self.stands_upright(first)) {
                    Direction::TopToBottom
                } else {
                    Direction::LeftToRight
                };
                match run.chars().next().and_then(|first| self.font.substitute_for(first)) {
                    None => self.shape_run(&shaper, run, direction, None, &mut clusters)?,
                    substitute => {
                        let font = self.font.or_substitute(substitute);
                        let other = Typesetter { font, ..*self };
                        other.shape_run(&ShaperFont::new(&font.face), run, direction, substitute, &mut clusters)?;
                    }
                }
            }
        }
        Ok(clusters)
    }

    /// Whether a character is set upright in a vertical line.
    fn stands_upright(&self, character: char) -> bool {
        match self.writing {
            Writing::Horizontal => false,
            Writing::Vertical => {
                CodePointMapData::<VerticalOrientation>::new().get(character) != VerticalOrientation::Rotated
            }
            Writing::VerticalUpright => true,
        }
    }

    /// Cuts text where the script or the orientation changes. Digits and punctuation stay with the script before them.
    fn split_into_runs<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let mut runs = Vec::new();
        let mut start = 0;
        let mut last_script = None;
        let mut was_upright = None;
        for (index, character) in text.char_indices().filter(|&(_, character)| !is_mark(character)) {
            let script = script_of(character);
            let has_own_script = !matches!(script, "Common" | "Inherited");
            let is_upright = self.stands_upright(character);
            let changes_script = has_own_script && last_script.is_some_and(|last| last != script);
            let changes_orientation = was_upright.is_some_and(|was_upright| was_upright != is_upright);
            if changes_script || changes_orientation {
                runs.push(&text[start..index]);
                start = index;
            }
            if has_own_script {
                last_script = Some(script);
            }
            was_upright = Some(is_upright);
        }
        runs.push(&text[start..]);
        runs
    }

    /// Cuts text where it passes from the font to a substitute, or back.
    fn split_by_font<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let mut runs = Vec::new();
        let mut start = 0;
        let mut last_font = None;
        for (index, character) in text.char_indices() {
            let font = self.font.substitute_for(character);
            // A mark is placed best by the font of its letter.
            if let Some(letters_font @ Some(_)) = last_font
                && is_mark(character)
                && self.font.or_substitute(letters_font).glyph(character).is_some()
            {
                continue;
            }
            if last_font.is_some_and(|last| last != font) {
                runs.push(&text[start..index]);
                start = index;
            }
            last_font = Some(font);
        }
        runs.push(&text[start..]);
        runs
    }

    /// Fills a buffer for the shaper. The cluster of each character is its byte offset in `text`.
    fn buffer(&self, text: &str, direction: Direction) -> Buffer {
        let mut buffer = Buffer::new();
        if self.writing == Writing::VerticalUpright {
            for (start, character) in text.char_indices() {
                let fullwidth = fullwidth_form(character).filter(|&wide| self.font.glyph(wide).is_some());
                buffer.push(fullwidth.unwrap_or(character).into(), start as u32);
            }
        } else {
            buffer.push_str(text);
        }
        buffer.set_direction(direction);
        buffer.guess_segment_properties();
        // The label has no dotted circle under a stray mark, so the image must not have one either.
        buffer.set_flags(BufferFlags::DO_NOT_INSERT_DOTTED_CIRCLE);
        buffer
    }

    /// Shapes text of one script and one direction, and appends its clusters to the right of those that are there.
    fn shape_run(
        &self,
        shaper: &ShaperFont,
        text: &str,
        direction: Direction,
        substitute: Option<usize>,
        clusters: &mut Vec<Cluster>,
    ) -> Result<(), Error> {
        let failure = |cause: &str| Error::Font(format!("{} cannot shape {text:?}: {cause}", self.font.name()));
        let spaces_letters = self.letter_spacing != 0.0 && !text.contains(|c| JOINED_SCRIPTS.contains(&script_of(c)));
        let letter_spacing = if spaces_letters { self.letter_spacing } else { 0.0 };
        // Letters that are spaced apart do not form ligatures.
        let features = [Feature::new(Tag::new(b"liga"), u32::from(!spaces_letters), ..)];
        let mut buffer = self.buffer(text, direction);
        harfrust::shape(shaper, &mut buffer, ShapeOptions::new().features(&features))
            .map_err(|cause| failure(&format!("{cause:?}")))?;

        let scale = self.size / f32::from(self.font.face.units_per_em());
        let pixels = |font_units: i32| (font_units as f32 * scale).round();
        let is_rotated = direction == Direction::TopToBottom;
        let glyphs: Vec<_> = buffer.glyph_infos().iter().zip(buffer.glyph_positions()).collect();
        // In the text, a cluster ends where the next one starts.
        let mut cluster_starts: Vec<usize> = glyphs.iter().map(|(info, _)| info.cluster as usize).collect();
        cluster_starts.sort_unstable();

        let mut x = clusters.last().map_or(0.0, |cluster| cluster.span.end);
        for members in glyphs.chunk_by(|(a, _), (b, _)| a.cluster == b.cluster) {
            let (first, _) = members[0];
            let start = first.cluster as usize;
            let next = cluster_starts.partition_point(|&other| other <= start);
            let end = cluster_starts.get(next).copied().unwrap_or(text.len());
            let is_space = text[start..].starts_with(' ');

            let left = x;
            let mut shaped = Vec::new();
            for (info, position) in members {
                let id = GlyphId::new(info.glyph_id);
                let right = pixels(position.x_offset);
                let up = pixels(position.y_offset);
                if info.glyph_id == MISSING_GLYPH {
                    if !is_space {
                        return Err(failure("a glyph is missing"));
                    }
                    x += DEFAULT_SPACE * self.size;
                } else if is_rotated {
                    shaped.push(ShapedGlyph { id, substitute, x: x - up, y: -right - MIDLINE * self.size, is_rotated });
                    x += pixels(-position.y_advance);
                } else {
                    shaped.push(ShapedGlyph { id, substitute, x: x + right, y: -up, is_rotated });
                    x += pixels(position.x_advance);
                }
            }
            let extra_space = if is_space { self.letter_spacing + self.word_spacing } else { letter_spacing };
            x += self.size * extra_space;

            let characters = text[start..end].chars();
            let visual_text =
                if direction == Direction::RightToLeft { characters.rev().collect() } else { characters.collect() };
            clusters.push(Cluster { text: visual_text, glyphs: shaped, span: left..x });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FontLibrary;

    fn cluster_texts(typesetter: Typesetter, text: &str) -> Vec<String> {
        typesetter.shape(text).unwrap().into_iter().map(|cluster| cluster.text).collect()
    }

    #[test]
    fn text_is_kerned_ligated_and_ordered() {
        let fonts = FontLibrary::new(&[]).unwrap().select(&["DejaVu Sans".into()]).unwrap();
        let plain = Typesetter::new(&fonts[0], 100.0, Writing::Horizontal);
        let spaced = Typesetter { letter_spacing: 0.1, ..plain };
        assert!(plain.width("AV").unwrap() < plain.width("A").unwrap() + plain.width("V").unwrap() - 3.0);
        assert_eq!(cluster_texts(plain, "fit"), ["fi", "t"]);
        assert_eq!(cluster_texts(spaced, "fit"), ["f", "i", "t"]);
        assert_eq!(cluster_texts(plain, "אבג (דה) 12").concat(), "12 )הד( גבא");
        assert_eq!(spaced.width("كتب").unwrap(), plain.width("كتب").unwrap());
    }
}
