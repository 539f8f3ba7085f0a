//! Shaping: from a line of text to positioned glyphs, with the font's kerning, ligatures and marks.

use std::ops::Range;

use harfrust::{Buffer, Direction, Feature, GlyphId, ShapeOptions, ShaperFont, Tag};
use ocrtrain_text::{is_right_to_left, script_of};
use unicode_bidi::{Level, ParagraphBidiInfo};

use crate::{Error, Font};

/// A font at a size.
#[derive(Clone, Copy)]
pub(crate) struct Pen<'a> {
    pub font: &'a Font,
    /// Pixels to the em.
    pub size: f32,
    /// Extra space after each cluster, in ems.
    pub spacing: f32,
    /// Thickens the strokes, or thins them if negative.
    pub exposure: i8,
}

/// Characters that are drawn as a unit, such as a letter with its marks or a ligature.
pub(crate) struct Cluster {
    /// In visual order.
    pub text: String,
    /// Each with its origin in pixels, rightwards and downwards from the start of the baseline.
    pub glyphs: Vec<(GlyphId, f32, f32)>,
    pub span: Range<f32>,
}

impl Pen<'_> {
    /// How far the font's lines reach above and below the baseline, in pixels.
    pub fn extents(&self) -> (f32, f32) {
        let line = self.font.face.metrics().scaled_f32(self.size).h_line();
        let (ascent, descent) = line.map_or((0.0, 0.0), |line| (line.ascender, line.descender.abs()));
        (ascent.clamp(0.7 * self.size, 3.0 * self.size), descent.clamp(0.2 * self.size, 3.0 * self.size))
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
            let mut parts = split_by_script(&text[run]);
            if backwards {
                parts.reverse();
            }
            for part in parts {
                self.shape_run(&shaper, part, backwards, &mut clusters)?;
            }
        }
        Ok(clusters)
    }

    fn shape_run(
        &self,
        shaper: &ShaperFont,
        text: &str,
        backwards: bool,
        clusters: &mut Vec<Cluster>,
    ) -> Result<(), Error> {
        let mut buffer = Buffer::new();
        buffer.push_str(text);
        buffer.set_direction(if backwards { Direction::RightToLeft } else { Direction::LeftToRight });
        buffer.guess_segment_properties();
        // Letters that are spaced apart do not form ligatures.
        let features = [Feature::new(Tag::new(b"liga"), u32::from(self.spacing == 0.0), ..)];
        harfrust::shape(shaper, &mut buffer, ShapeOptions::new().features(&features))
            .map_err(|cause| Error::Font(format!("{} cannot shape {text:?}: {cause:?}", self.font.name())))?;

        let scale = self.size / f32::from(self.font.face.units_per_em());
        let glyphs: Vec<_> = buffer.glyph_infos().iter().zip(buffer.glyph_positions()).collect();
        let mut starts: Vec<usize> = glyphs.iter().map(|(glyph, _)| glyph.cluster as usize).collect();
        starts.sort_unstable();
        let mut x = clusters.last().map_or(0.0, |cluster| cluster.span.end);
        for members in glyphs.chunk_by(|a, b| a.0.cluster == b.0.cluster) {
            let (start, left) = (members[0].0.cluster as usize, x);
            let end = starts.get(starts.partition_point(|&other| other <= start)).map_or(text.len(), |&end| end);
            let mut placed = Vec::new();
            for (glyph, position) in members {
                placed.push((
                    GlyphId::new(glyph.glyph_id),
                    x + position.x_offset as f32 * scale,
                    -position.y_offset as f32 * scale,
                ));
                x += position.x_advance as f32 * scale;
            }
            x += self.spacing * self.size;
            let characters = text[start..end].chars();
            let text = if backwards { characters.rev().collect() } else { characters.collect() };
            clusters.push(Cluster { text, glyphs: placed, span: left..x });
        }
        Ok(())
    }
}

/// Cuts where the script changes. Digits, punctuation and marks stay with the script before them.
fn split_by_script(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut current) = (Vec::new(), 0, None);
    for (index, script) in text.char_indices().map(|(index, character)| (index, script_of(character))) {
        if !matches!(script, "Common" | "Inherited") && current.replace(script).is_some_and(|before| before != script) {
            parts.push(&text[std::mem::replace(&mut start, index)..index]);
        }
    }
    parts.push(&text[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FontLibrary;

    #[test]
    fn text_is_kerned_ligated_and_ordered() {
        let fonts = FontLibrary::new(&[]).unwrap().select(&["DejaVu Sans".into()]).unwrap();
        let pen = Pen { font: &fonts[0], size: 100.0, spacing: 0.0, exposure: 0 };
        let texts =
            |pen: Pen, text| pen.shape(text).unwrap().into_iter().map(|cluster| cluster.text).collect::<Vec<_>>();
        assert!(pen.width("AV").unwrap() < pen.width("A").unwrap() + pen.width("V").unwrap() - 3.0);
        assert_eq!(texts(pen, "fit"), ["fi", "t"]);
        assert_eq!(texts(Pen { spacing: 0.1, ..pen }, "fit"), ["f", "i", "t"]);
        assert_eq!(texts(pen, "אבג (דה) 12").concat(), "12 )הד( גבא");
    }
}
