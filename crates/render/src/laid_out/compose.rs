//! Chooses what stands where on a page. Every choice is random, within what books, papers and forms do.

use std::ops::Range;

use ocrtrain_image::{Image, Rect};
use ocrtrain_layout::{PageLayout, RegionKind};
use ocrtrain_text::Units;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::compositor::{Align, Compositor, Supply, Type};
use super::picture;
use crate::canvas::{self, Shades};
use crate::degrade::{Degrader, Target};
use crate::error::Error;
use crate::glyph_cache::GlyphCache;

/// The size of the body's type, in pixels. It is a little more than a line finder needs.
const EM: f32 = 26.0;

struct Composer<'a> {
    page: Compositor<'a>,
    body: Type,
    /// The distance between baselines.
    pitch: f32,
    align: Align,
}

pub(crate) fn page(
    supplies: [Supply; 2],
    cache: &GlyphCache,
    degradation: f32,
    mut random: ChaCha8Rng,
) -> Result<(Image, PageLayout), Error> {
    let is_slip = random.random_bool(0.12);
    let size = (random.random_range(30..54) * EM as usize, random.random_range(36..60) * EM as usize);
    let mut page = Compositor::new(supplies, cache, size, random);
    let pitch = EM * if page.chance(0.65) { page.between(0.95..1.35) } else { page.between(1.35..2.1) };
    let align = if page.chance(0.65) { Align::Justified } else { Align::Start };
    let body =
        Type { letter_spacing: if page.chance(0.1) { page.between(0.0..0.15) } else { 0.0 }, ..Type::plain(0, EM) };
    let mut composer = Composer { page, body, pitch, align };
    let (width, height) = (size.0 as f32, size.1 as f32);
    let paper = if is_slip { composer.slip(width, height)? } else { composer.book_page(width, height)? };

    let Compositor { masks, pictures, layout, mut random, .. } = composer.page;
    let mut image =
        canvas::draw(&masks, Rect { left: 0, top: 0, right: size.0 as i32, bottom: size.1 as i32 }, Shades::Grey);
    for area in pictures {
        picture::draw(&mut image, area, &mut random);
    }
    if degradation > 0.0 && random.random_bool(0.8) {
        image = Degrader { em: EM, strength: degradation, random: &mut random }.apply(image, Target::Layout)?;
    }
    if degradation > 0.0 && (is_slip || random.random_bool(0.25)) {
        picture::surround(&mut image, paper, &mut random);
    }
    Ok((image.into_image()?, layout))
}

impl Composer<'_> {
    fn pick<T: Copy, const COUNT: usize>(&mut self, choices: [T; COUNT]) -> T {
        *choices.choose(&mut self.page.random).unwrap_or(&choices[0])
    }

    /// A receipt or a label with a few lines. Returns the area of its paper.
    fn slip(&mut self, width: f32, height: f32) -> Result<Rect, Error> {
        let span = width * self.page.between(0.1..0.3)..width * self.page.between(0.7..0.9);
        let top = height * self.page.between(0.1..0.4);
        let mut y = self.heading(span.clone(), top)?;
        if self.page.chance(0.6) {
            y = self.table(span.clone(), y..0.9 * height)?;
        }
        let margin = EM * self.page.between(0.5..3.0);
        Ok(self.page.rect(span.start - margin..span.end + margin, top - margin..y + margin))
    }

    /// Returns the area of the paper.
    fn book_page(&mut self, width: f32, height: f32) -> Result<Rect, Error> {
        let [start, end, top, bottom] = [(); 4].map(|()| EM * self.page.between(1.0..4.0));
        let (mut span, bottom) = (start..width - end, height - bottom - 2.0 * EM);
        let mut margins = Vec::new();
        if self.page.chance(0.45) {
            let note_width = EM * self.page.between(3.0..7.5);
            let gap =
                EM * if self.page.chance(0.7) { self.page.between(0.15..0.7) } else { self.page.between(0.7..2.0) };
            if self.page.chance(0.5) {
                margins.push((
                    span.start..span.start + note_width,
                    self.pick([Align::Start, Align::End, Align::Justified]),
                ));
                span.start += note_width + gap;
            } else {
                margins.push((span.end - note_width..span.end, Align::Start));
                span.end -= note_width + gap;
            }
            self.align = self.pick([Align::Justified, Align::Justified, self.align]);
        }

        let first = self.running_head(span.clone(), top + EM)?;
        let most_columns = ((span.end - span.start) / (11.0 * EM)).clamp(1.0, 3.0) as usize;
        let columns = self.page.random.random_range(1..=most_columns);
        let mut y = first;
        while y < bottom - 5.0 * self.pitch {
            y = match self.page.random.random_range(0..100) {
                0..20 => self.heading(span.clone(), y)?,
                20..30 => self.table(span.clone(), y..bottom)?,
                30..38 => self.picture(span.clone(), y..bottom)?,
                _ => {
                    let end = bottom.min(y + self.pitch * self.page.between(8.0..50.0));
                    self.columns(span.clone(), y..end, columns)?
                }
            };
        }
        for (margin, align) in margins {
            self.notes(margin, align, first..y.min(bottom))?;
        }
        if self.page.chance(0.6) {
            let text = if self.page.chance(0.6) {
                self.page.number(self.body, 3)
            } else {
                self.page.words(self.body, 3.5 * EM)?
            };
            let align = self.pick([Align::Start, Align::Centre, Align::End]);
            let baseline = y + self.pitch * self.page.between(1.0..2.0);
            self.page.line(&text, self.body, span, align, baseline.min(height - EM / 2.0))?;
            self.page.end_region(RegionKind::Paragraph);
        }
        let inset = EM * self.page.between(0.2..0.8);
        Ok(self.page.rect(inset..width - inset, inset..height))
    }

    /// This and the other parts return the y at which they end.
    fn running_head(&mut self, span: Range<f32>, baseline: f32) -> Result<f32, Error> {
        if self.page.chance(0.25) {
            return Ok(baseline);
        }
        let (number, side) = (self.page.number(self.body, 3), self.pick([Align::Start, Align::End]));
        self.page.line(&number, self.body, span.clone(), side, baseline)?;
        let (style, share) = (self.display_type(0.8..1.2), self.page.between(0.2..0.7));
        self.page.fill(style, span.clone(), share, Align::Centre, baseline)?;
        self.page.end_region(RegionKind::Heading);
        let y = baseline + EM * self.page.between(0.4..1.2);
        if self.page.chance(0.3) {
            self.page.rule(span, y..y + 2.0);
        }
        Ok(y + 0.2 * EM)
    }

    fn display_type(&mut self, sizes: Range<f32>) -> Type {
        Type {
            letter_spacing: if self.page.chance(0.35) { self.page.between(0.05..0.6) } else { 0.0 },
            is_upper_case: self.page.chance(0.45),
            ..Type::plain(self.pick([0, 1]), EM * self.page.between(sizes))
        }
    }

    fn heading(&mut self, span: Range<f32>, mut y: f32) -> Result<f32, Error> {
        let sizes = self.pick([[1.0, 1.5], [1.0, 1.5], [1.5, 3.5]]);
        let (style, align) =
            (self.display_type(sizes[0]..sizes[1]), self.pick([Align::Start, Align::Centre, Align::Centre]));
        y += EM * self.page.between(0.2..1.0);
        for _ in 0..self.pick([1, 1, 1, 2]) {
            y += 1.2 * style.size;
            let share = self.page.between(0.35..1.0);
            self.page.fill(style, span.clone(), share, align, y)?;
        }
        self.page.end_region(RegionKind::Heading);
        Ok(y + style.size * self.page.between(0.3..0.9))
    }

    fn picture(&mut self, span: Range<f32>, rows: Range<f32>) -> Result<f32, Error> {
        let inset = (span.end - span.start) * self.pick([0.0, 0.0, 0.15, 0.35]);
        let top = rows.start + 0.6 * EM;
        let mut y = (top + EM * self.pick([1.0, 2.0, 5.0, 9.0, 14.0])).min(rows.end - EM).max(top + 1.0);
        self.page.pictures.push(self.page.rect(span.start + inset..span.end - inset, top..y));
        if self.page.chance(0.5) {
            y += 1.2 * EM;
            self.page.fill(Type::plain(1, 0.85 * EM), span, 0.7, Align::Centre, y)?;
            self.page.end_region(RegionKind::Paragraph);
        }
        Ok(y + 0.3 * EM)
    }

    fn table(&mut self, span: Range<f32>, rows: Range<f32>) -> Result<f32, Error> {
        let most_columns = ((span.end - span.start) / (5.5 * EM)).clamp(2.0, 6.0) as usize;
        let count = self.page.random.random_range(2..=most_columns);
        let width = (span.end - span.start) / count as f32;
        let has_numbers: Vec<bool> = (0..count).map(|column| column > 0 && self.page.chance(0.6)).collect();
        let (rules_across, rules_down) = (self.page.chance(0.5), self.page.chance(0.4));
        let pitch = self.pitch.max(if rules_across { 1.5 * EM } else { 0.0 });
        let top = rows.start + 0.6 * EM;
        let mut y = top;
        for _ in 0..self.page.random.random_range(3..12).min(((rows.end - top) / pitch) as usize) {
            y += pitch;
            for (column, &has_numbers) in has_numbers.iter().enumerate() {
                let start = span.start + column as f32 * width;
                let cell = start + 0.6 * EM..start + width - 0.6 * EM;
                let room = (cell.end - cell.start).min(8.0 * EM) * self.page.between(0.5..1.0);
                let text =
                    if has_numbers { self.page.number(self.body, 5) } else { self.page.words(self.body, room)? };
                self.page.line(
                    &text,
                    self.body,
                    cell,
                    if has_numbers { Align::End } else { Align::Start },
                    y - 0.4 * EM,
                )?;
            }
            self.page.end_region(RegionKind::TableRow);
            if rules_across {
                self.page.rule(span.clone(), y..y + 1.0);
            }
        }
        for x in (0..=count).filter(|_| rules_down).map(|column| span.start + column as f32 * width) {
            self.page.rule(x..x + 2.0, top..y);
        }
        Ok(y + 0.5 * EM)
    }

    fn columns(&mut self, span: Range<f32>, rows: Range<f32>, count: usize) -> Result<f32, Error> {
        let has_rule = self.page.chance(0.25);
        let gutter = EM * self.page.between(if self.align == Align::Justified { 0.6..2.2 } else { 1.2..2.5 });
        let width = (span.end - span.start + gutter) / count as f32;
        let mut end = rows.start + self.pitch;
        for column in 0..count {
            let start = span.start + column as f32 * width;
            if has_rule && column > 0 {
                self.page.rule(start - gutter / 2.0 - 1.0..start - gutter / 2.0 + 1.0, rows.start + 0.3 * EM..rows.end);
            }
            let column = start..start + width - gutter;
            let mut y = rows.start;
            while y + self.pitch <= rows.end {
                y = match self.page.random.random_range(0..100) {
                    0..6 if y + 9.0 * EM < rows.end => self.heading(column.clone(), y)?,
                    6..11 if y + 4.0 * EM < rows.end => self.picture(column.clone(), y..rows.end)?,
                    _ => self.paragraph(column.clone(), y..rows.end)?,
                };
            }
            end = end.max(y);
        }
        Ok(end + 0.3 * EM)
    }

    fn paragraph(&mut self, span: Range<f32>, rows: Range<f32>) -> Result<f32, Error> {
        let count = self.page.random.random_range(2..14).min(((rows.end - rows.start) / self.pitch) as usize).max(1);
        let is_verse = self.page.chance(0.08);
        let style = if self.page.chance(0.1) { Type::plain(1, EM) } else { self.body };
        let (mut indent, mut indented_lines) = (EM * self.pick([0.0, 1.0, 2.0]), 1);
        if count > 3 && self.page.chance(0.15) {
            indented_lines = self.pick([2, 2, 3]);
            indent = self.drop_capital(
                span.start,
                rows.start + indented_lines as f32 * self.pitch,
                (indented_lines - 1) as f32 * self.pitch,
            )?;
        }
        // In a list, lines are often alike, and their spaces stand one above another without being a gutter.
        let repeated =
            if self.page.chance(0.08) { Some(self.page.words(style, span.end - span.start - indent)?) } else { None };
        for line in 0..count {
            let start = span.start + if line < indented_lines { indent } else { 0.0 };
            let is_full = !is_verse && line + 1 < count;
            let (share, align) = if is_full {
                (1.0, self.align)
            } else {
                (self.page.between(if is_verse { 0.5..0.9 } else { 0.1..1.0 }), Align::Start)
            };
            let text = match &repeated {
                Some(text) if is_full => text.clone(),
                _ => self.page.words(style, share * (span.end - start))?,
            };
            self.page.line(&text, style, start..span.end, align, rows.start + (line + 1) as f32 * self.pitch)?;
        }
        self.page.end_region(RegionKind::Paragraph);
        Ok(rows.start + (count as f32 + self.pick([0.0, 0.0, 0.0, 0.5])) * self.pitch)
    }

    /// Sets a large letter or a woodcut that rises this far above an ordinary capital. Returns the indent beside it.
    fn drop_capital(&mut self, start: f32, baseline: f32, rise: f32) -> Result<f32, Error> {
        let height = rise + 0.7 * EM;
        if self.page.chance(0.4) {
            self.page.pictures.push(self.page.rect(start..start + height, baseline - height..baseline));
            return Ok(height + 0.3 * EM);
        }
        let words = self.page.words(Type { is_upper_case: true, ..self.body }, 10.0 * EM)?;
        let letter = Units::Graphemes
            .split(&words)
            .into_iter()
            .find(|letter| letter.starts_with(char::is_uppercase))
            .unwrap_or("");
        let style = Type::plain(0, height / 0.7);
        let width = self.page.width_of(letter, style)?;
        self.page.line(letter, style, start..start + width, Align::Start, baseline)?;
        Ok(width + 0.15 * EM)
    }

    fn notes(&mut self, span: Range<f32>, align: Align, rows: Range<f32>) -> Result<(), Error> {
        let style = Type::plain(self.pick([0, 1, 1]), EM * self.page.between(0.6..1.0));
        let pitch = if self.page.chance(0.25) { self.pitch } else { style.size * self.page.between(1.0..1.3) };
        let mut y = rows.start;
        while y < rows.end {
            // A note often begins on the baseline of a line of the text.
            y += self.pitch * self.page.between(1.0..7.0);
            y -= (y - rows.start) % self.pitch;
            for _ in 0..self.page.random.random_range(1..9) {
                y += pitch;
                if y < rows.end {
                    self.page.fill(style, span.clone(), 1.0, align, y)?;
                }
            }
            self.page.end_region(RegionKind::Marginalia);
        }
        Ok(())
    }
}
