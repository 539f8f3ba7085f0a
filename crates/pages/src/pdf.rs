//! The pages of a PDF as images.
//!
//! A page that is nothing but one upright picture gives that picture's own pixels. Any other page is rendered, at the
//! resolution of its sharpest large picture.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use hayro::hayro_interpret::font::GlyphRun;
use hayro::hayro_interpret::util::TransformExt;
use hayro::hayro_interpret::{
    self as interpret, BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, ImageData, ImageDrawProps,
    InterpreterCache, InterpreterSettings, InterpreterWarning, SoftMask,
};
use hayro::hayro_syntax::page::Page;
use hayro::hayro_syntax::{LoadPdfError, Pdf};
use hayro::kurbo::{BezPath, Rect};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use ocrtrain_data::Image;
use ocrtrain_data::scans::ScanFile;
use ocrtrain_run::{Error, Result, fail};

/// A page without a large picture is rendered at 300 dots per inch.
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

pub(crate) fn count_pages(file: ScanFile) -> Result<usize> {
    match with_pdf(file, |pdf| Ok(pdf.pages().len()))? {
        0 => fail!("{DAMAGED}"),
        pages => Ok(pages),
    }
}

pub(crate) fn page_image(file: ScanFile, index: usize) -> Result<Image> {
    with_pdf(file, |pdf| {
        let Some(page) = pdf.pages().get(index) else { fail!("{DAMAGED}") };
        let fault = Arc::new(OnceLock::new());
        let settings = settings(fault.clone());
        let survey = Survey::of(page, &settings);
        if survey.most_pixels > MAX_PICTURE_PIXELS {
            fail!("it has a picture of more than {MAX_PICTURE_PIXELS} pixels; scale it down");
        }
        let image = match survey.only_picture {
            Some(image) => image,
            None => render(page, &settings, survey.pixels_per_point.unwrap_or(DEFAULT_PIXELS_PER_POINT))?,
        };
        match fault.get() {
            Some(fault) => fail!("{fault}"),
            None => Ok(image),
        }
    })
}

fn with_pdf<T>(file: ScanFile, work: impl FnOnce(&Pdf) -> Result<T>) -> Result<T> {
    // The parser would make what it can of the first part of a file, and the later pages would be lost unnoticed.
    let bytes = file.as_ref();
    let tail = &bytes[bytes.len().saturating_sub(TAIL_BYTES)..];
    if !tail.windows(END_MARK.len()).any(|window| window == END_MARK) {
        fail!("it is not a whole PDF, as its end is missing; get a new copy");
    }
    let attempt = || match Pdf::new(Arc::new(file)) {
        Ok(pdf) => work(&pdf),
        Err(LoadPdfError::Decryption(_)) => {
            fail!("the PDF is encrypted; save a copy without its password, such as with `qpdf --decrypt`")
        }
        Err(LoadPdfError::Invalid) => fail!("{DAMAGED}"),
    };
    catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| fail!("{DAMAGED}"))
}

/// Settings that note the first thing which cannot be drawn, since the page would otherwise just lack it.
fn settings(fault: Arc<OnceLock<&'static str>>) -> InterpreterSettings {
    let note = move |warning| {
        let description = match warning {
            InterpreterWarning::ImageDecodeFailure => "a picture in the PDF is damaged; get a new copy",
            InterpreterWarning::UnsupportedFont => "a font in the PDF cannot be drawn; convert it with `pdftoppm`",
            _ => return,
        };
        fault.get_or_init(|| description);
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
struct Survey {
    bounds: Rect,
    /// The last picture that was drawn, if it hides everything before it and nothing was drawn over it.
    only_picture: Option<Image>,
    /// The resolution of the sharpest large picture.
    pixels_per_point: Option<f64>,
    most_pixels: f64,
}

impl Survey {
    fn of(page: &Page, settings: &InterpreterSettings) -> Self {
        let (width, height) = page.render_dimensions();
        let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
        let mut survey = Self { bounds, only_picture: None, pixels_per_point: None, most_pixels: 0.0 };
        let cache = InterpreterCache::new();
        let transform = page.initial_transform(true).to_kurbo();
        let mut context = Context::new(transform, bounds, &cache, page.xref(), settings.clone());
        interpret::interpret_page(page, &mut context, &mut survey);
        survey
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
        }
    }
}

impl<'a> Device<'a> for Survey {
    fn draw_image(&mut self, picture: interpret::Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, picture.width().into(), picture.height().into());
        let area = props.transform.transform_rect_bbox(pixels);
        self.only_picture = None;
        self.most_pixels = self.most_pixels.max(pixels.area());
        if area.area() >= LARGE_PICTURE * self.bounds.area() {
            let resolution = (pixels.area() / area.area()).sqrt();
            self.pixels_per_point = Some(self.pixels_per_point.map_or(resolution, |other| other.max(resolution)));
        }

        let [across, shear_down, shear_across, down, ..] = props.transform.as_coeffs();
        let is_upright = shear_down == 0.0 && shear_across == 0.0 && across > 0.0 && (down / across - 1.0).abs() < 0.01;
        let is_opaque = props.soft_mask.is_none() && props.blend_mode == BlendMode::Normal;
        if let interpret::Image::Raster(raster) = picture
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
        self.draw_over(mode);
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {}

    fn pop_transparency_group(&mut self) {}
}
