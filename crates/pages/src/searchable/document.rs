//! Puts the pages of a searchable PDF together.

use std::io::Write;
use std::path::PathBuf;

use ocrtrain_job::Result;
use ocrtrain_layout::Point;
use pdf_writer::writers::{Catalog, DocumentInfo};
use pdf_writer::{Content, Name, Rect, Ref, TextStr};

use super::copy::Copier;
use super::font::Font;
use super::objects::Objects;
use super::picture::Picture;
use super::text::{self, FONT};
use crate::page::Page;
use crate::pdf::{guarded, is_typeset};
use crate::placed::PlacedLine;

const SCAN: Name = Name(b"Scan");
/// The size in points of a page whose scan is lost, which is A4.
const BLANK_SIZE: Point = Point { x: 595.0, y: 842.0 };

pub(crate) struct SearchablePdf {
    objects: Objects,
    font: Font,
    font_id: Ref,
    tree: Ref,
    pages: Vec<Ref>,
    /// The PDF that the latest page was copied from.
    source: (PathBuf, Copier),
}

impl Default for SearchablePdf {
    fn default() -> Self {
        let mut objects = Objects::default();
        let (font_id, tree) = (objects.reserve(), objects.reserve());
        Self { objects, font: Font::default(), font_id, tree, pages: Vec::new(), source: Default::default() }
    }
}

impl SearchablePdf {
    /// Adds a page that shows `picture`, or else `page` if that is in a PDF. `text` is the size of the scan in pixels,
    /// with its lines.
    pub fn add(
        &mut self,
        page: Option<&Page>,
        picture: Option<Picture>,
        mut text: Option<(Point, &[PlacedLine])>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let mut content = Content::new();
        let (mut size, mut scan) = (BLANK_SIZE, None);
        if let Some(picture) = picture {
            (size, scan) = (picture.size, Some(picture.write(&mut self.objects, out)?));
            content.save_state().transform(picture.placement()).x_object(SCAN).restore_state();
        } else if let Some(page) = page
            && let Some(Ok(pdf)) = page.pdf()
            && let Some(original) = pdf.page(page.index)
        {
            if self.source.0 != page.file() {
                self.source = (page.file().into(), Copier::default());
            }
            let (width, height) = original.render_dimensions();
            let form =
                guarded(|| Ok(self.source.1.copy(original, &mut self.objects, out, || pdf.release_memory())?))?;
            (size, scan) = (Point { x: width.into(), y: height.into() }, Some(form));
            content.x_object(SCAN);
            text = text.filter(|_| !is_typeset(original));
        }
        if let Some((pixels, lines)) = text {
            let to_points = |Point { x, y }| Point { x: x * size.x / pixels.x, y: size.y - y * size.y / pixels.y };
            text::lay(lines, to_points, &mut self.font, &mut content);
        }

        let contents = self.objects.add_stream(&content.finish(), out, |_| {})?;
        self.pages.push(self.objects.add(out, |chunk, id| {
            let mut page = chunk.page(id);
            page.parent(self.tree).media_box(Rect::new(0.0, 0.0, size.x as f32, size.y as f32)).contents(contents);
            let mut resources = page.resources();
            resources.fonts().pair(FONT, self.font_id);
            resources.x_objects().pairs(scan.map(|scan| (SCAN, scan)));
        })?);
        Ok(())
    }

    pub fn finish(self, out: &mut dyn Write) -> Result<()> {
        let Self { mut objects, font, font_id, tree, pages, .. } = self;
        font.write(font_id, &mut objects, out)?;
        objects.write(tree, out, |chunk, _| _ = chunk.pages(tree).count(pages.len() as i32).kids(pages))?;
        let catalog = objects.add(out, |chunk, id| _ = chunk.indirect(id).start::<Catalog>().pages(tree))?;
        let producer = TextStr(concat!("ocrtrain ", env!("CARGO_PKG_VERSION")));
        let information =
            objects.add(out, |chunk, id| _ = chunk.indirect(id).start::<DocumentInfo>().producer(producer))?;
        Ok(objects.finish(catalog, information, out)?)
    }
}
