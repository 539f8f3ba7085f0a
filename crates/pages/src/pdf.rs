//! The pages of a PDF as images.
//!
//! A page that is nothing but one upright picture gives that picture's own pixels. Any other page is rendered, as
//! sharply as the sharpest thing on it needs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hayro::hayro_interpret::font::GlyphRun;
use hayro::hayro_interpret::util::TransformExt;
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, ImageData, ImageDrawProps, InterpreterCache,
    InterpreterSettings, InterpreterWarning, SoftMask,
};
use hayro::hayro_syntax::page::Page;
use hayro::hayro_syntax::{LoadPdfError, Pdf};
use hayro::kurbo::{BezPath, Rect};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings, hayro_interpret as interpret};
use ocrtrain_data::scans::ScanFile;
use ocrtrain_image::Image;
use ocrtrain_job::{Error, Result, fail};

use crate::pdf_picture::{is_partial, masks_of, size_of};

/// Text, drawings and small pictures are rendered at 300 dots per inch or more.
const DEFAULT_PIXELS_PER_POINT: f64 = 300.0 / 72.0;
/// A picture is large if it covers this fraction of the page.
const LARGE_PICTURE: f64 = 0.1;
/// A picture fills the page if none of its edges is further from the page's than this fraction of the width.
const MAX_OFFSET: f64 = 0.01;
/// A page is rendered with no more pixels than this along its longer side.
const MAX_SIDE: f64 = 12_000.0;
const MAX_PICTURE_PIXELS: f64 = 200e6;
/// A whole PDF has this mark within its last [`TAIL_BYTES`].
const END_MARK: &[u8] = b"%%EOF";
const TAIL_BYTES: usize = 1 << 16;
const DAMAGED: &str = "the PDF is damaged; get a new copy, or repair it with `qpdf`";

pub(crate) fn is_pdf(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pdf"))
}

/// A PDF whose pages have been found.
pub(crate) struct PdfFile {
    file: Arc<ScanFile>,
    pdf: Pdf,
}

impl PdfFile {
    pub fn open(file: ScanFile) -> Result<Self> {
        // The parser would make what it can of the first part of a file, and the later pages would be lost unnoticed.
        let bytes = file.as_ref();
        let tail = &bytes[bytes.len().saturating_sub(TAIL_BYTES)..];
        if !tail.windows(END_MARK.len()).any(|window| window == END_MARK) {
            fail!("it is not a whole PDF, as its end is missing; get a new copy");
        }
        let file = Arc::new(file);
        guarded(|| match Pdf::new(file.clone()) {
            Ok(pdf) if !pdf.pages().is_empty() => Ok(Self { file: file.clone(), pdf }),
            Err(LoadPdfError::Decryption(_)) => {
                fail!("the PDF is encrypted; save a copy without its password, such as with `qpdf --decrypt`")
            }
            _ => fail!("{DAMAGED}"),
        })
    }

    pub fn pages(&self) -> usize {
        self.pdf.pages().len()
    }

    pub fn page(&self, index: usize) -> Option<&Page<'_>> {
        self.pdf.pages().get(index)
    }

    pub fn release_memory(&self) {
        self.file.release_memory();
    }

    pub fn image(&self, index: usize) -> Result<Image> {
        let Some(page) = self.page(index) else { fail!("{DAMAGED}") };
        let image = guarded(|| page_image(page));
        self.file.release_memory();
        image
    }
}

/// The parser panics on some damaged files.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| fail!("{DAMAGED}"))
}

/// Whether a page shows text of its own, and has no picture that is large enough to be a scan.
pub(crate) fn is_typeset(page: &Page) -> bool {
    let contents = || Ok(PageContents::of(page, &settings(Arc::default()), false));
    guarded(contents).is_ok_and(|contents| contents.shows_text && contents.sharpest == 0.0)
}

fn page_image(page: &Page) -> Result<Image> {
    let faults = Arc::new(Faults::default());
    let settings = settings(faults.clone());
    let mut contents = PageContents::of(page, &settings, true);
    if contents.most_pixels > MAX_PICTURE_PIXELS {
        fail!("it has a picture of more than {MAX_PICTURE_PIXELS} pixels; scale it down");
    }
    let image = match contents.only_picture.take() {
        Some(image) => image,
        None => render(page, &settings, contents.pixels_per_point())?,
    };
    if contents.has_partial_picture || faults.picture.load(Relaxed) {
        fail!("a picture in the PDF is damaged or cut short; get a new copy");
    }
    if contents.shows_text && faults.font.load(Relaxed) {
        fail!("a font in the PDF cannot be drawn; convert it with `pdftoppm`");
    }
    Ok(image)
}

/// What could not be drawn. The page would otherwise just lack it.
#[derive(Default)]
struct Faults {
    picture: AtomicBool,
    font: AtomicBool,
}

fn settings(faults: Arc<Faults>) -> InterpreterSettings {
    let note = move |warning| match warning {
        InterpreterWarning::ImageDecodeFailure => faults.picture.store(true, Relaxed),
        InterpreterWarning::UnsupportedFont => faults.font.store(true, Relaxed),
        _ => {}
    };
    InterpreterSettings { warning_sink: Arc::new(note), ..InterpreterSettings::default() }
}

fn render(page: &Page, settings: &InterpreterSettings, pixels_per_point: f64) -> Result<Image> {
    let (width, height) = page.render_dimensions();
    let scale = pixels_per_point.min(MAX_SIDE / f64::from(width.max(height))) as f32;
    let canvas = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
    let pixmap = hayro::render(page, &RenderCache::new(), settings, &RenderSettings::default(), &canvas);
    let pixels = pixmap.data().iter().flat_map(|pixel| [pixel.r, pixel.g, pixel.b]).collect();
    Image::colour(pixmap.width().into(), pixels).map_err(|_| Error::Failed("the page has no area; remove it".into()))
}

/// What a page is made of. It is found by drawing the page on this stand-in for a canvas.
#[derive(Default)]
struct PageContents {
    bounds: Rect,
    /// Whether pictures are decoded, or only measured.
    decodes: bool,
    /// The last picture that was drawn, if it hides everything before it and nothing was drawn over it.
    only_picture: Option<Image>,
    /// The resolution of the sharpest large picture or mask.
    sharpest: f64,
    /// Whether anything but large pictures is visible.
    has_detail: bool,
    shows_text: bool,
    has_partial_picture: bool,
    most_pixels: f64,
}

impl PageContents {
    fn of(page: &Page, settings: &InterpreterSettings, decodes: bool) -> Self {
        let (width, height) = page.render_dimensions();
        let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
        let mut contents = Self { bounds, decodes, ..Self::default() };
        let cache = InterpreterCache::new();
        let transform = page.initial_transform(true).to_kurbo();
        let mut context = Context::new(transform, bounds, &cache, page.xref(), settings.clone());
        interpret::interpret_page(page, &mut context, &mut contents);
        contents
    }

    fn pixels_per_point(&self) -> f64 {
        if self.has_detail || self.sharpest == 0.0 {
            self.sharpest.max(DEFAULT_PIXELS_PER_POINT)
        } else {
            self.sharpest
        }
    }

    fn is_filled_by(&self, area: Rect) -> bool {
        let page = self.bounds;
        let offsets = [area.x0 - page.x0, area.y0 - page.y0, area.x1 - page.x1, area.y1 - page.y1];
        offsets.iter().all(|offset| offset.abs() <= MAX_OFFSET * page.width())
    }

    /// The text that OCR has laid over a scan is invisible, and changes nothing.
    fn draw_over(&mut self, mode: &DrawMode) {
        if !matches!(mode, DrawMode::Invisible) {
            self.only_picture = None;
            self.has_detail = true;
        }
    }
}

impl<'a> Device<'a> for PageContents {
    fn draw_image(&mut self, picture: interpret::Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, picture.width().into(), picture.height().into());
        let area = props.transform.transform_rect_bbox(pixels);
        self.only_picture = None;
        let [across, shear_down, shear_across, down, ..] = props.transform.as_coeffs();
        let stream = match &picture {
            interpret::Image::Stencil(stencil) => stencil.stream(),
            interpret::Image::Raster(raster) => raster.stream(),
        };
        // A scan in layers keeps its letters in a mask, which is much sharper than the colours under it.
        for layer in masks_of(stream).iter().chain([stream]) {
            let (width, height) = size_of(layer);
            self.most_pixels = self.most_pixels.max(width * height);
            self.has_partial_picture |= self.decodes && self.most_pixels <= MAX_PICTURE_PIXELS && is_partial(layer);
            if area.area() >= LARGE_PICTURE * self.bounds.area() {
                let along_rows = width / (pixels.width() * across.hypot(shear_down));
                let along_columns = height / (pixels.height() * down.hypot(shear_across));
                self.sharpest = self.sharpest.max(along_rows).max(along_columns);
            } else {
                self.has_detail = true;
            }
        }

        let is_upright = shear_down == 0.0 && shear_across == 0.0 && across > 0.0 && (down / across - 1.0).abs() < 0.01;
        self.has_detail |= props.soft_mask.is_some();
        let is_opaque = props.soft_mask.is_none() && props.blend_mode == BlendMode::Normal;
        if let interpret::Image::Raster(raster) = picture
            && self.decodes
            && is_upright
            && is_opaque
            && self.is_filled_by(area)
            && self.most_pixels <= MAX_PICTURE_PIXELS
        {
            let keep = |samples, alpha: Option<_>| {
                self.only_picture = match samples {
                    _ if alpha.is_some() => None,
                    ImageData::Luma(grey) => Image::grey(grey.width as usize, grey.data).ok(),
                    ImageData::Rgb(colour) => Image::colour(colour.width as usize, colour.data).ok(),
                };
            };
            raster.with_rgba(keep, None);
        }
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, mode: &DrawMode) {
        self.draw_over(mode);
    }

    fn draw_glyph_run(&mut self, _: &GlyphRun<'_, 'a>, _: DrawProps<'a>, mode: &DrawMode) {
        self.shows_text |= !matches!(mode, DrawMode::Invisible);
        self.draw_over(mode);
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(&mut self, _: f32, mask: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {
        self.has_detail |= mask.is_some();
    }

    fn pop_transparency_group(&mut self) {}
}
