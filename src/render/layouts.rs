//! Writes pages with random layouts, each as an image beside its PAGE XML.

use std::path::Path;

use ocrtrain_files::{InFile, Writer};
use ocrtrain_job::langdata::Text;
use ocrtrain_job::notice::{MissingFrom, Notify, Output};
use ocrtrain_job::{About, Notice, Result};
use ocrtrain_render::{Corpus, Font, LineStyle, Synthesiser};
use rayon::prelude::*;

use super::config::RenderConfig;

const DEFAULT_PAGES: usize = 20;

/// Writes `STEM_0001.png` and `STEM_0001.xml`, and so on.
pub fn write(
    config: &RenderConfig,
    folder: &Path,
    text: Text,
    fonts: Vec<Font>,
    writer: &Writer,
    notify: Notify,
) -> Result<()> {
    let style = LineStyle { degradation: config.style.degradation, ..LineStyle::default() };
    let corpus = Corpus { text: text.content, ..Corpus::default() };
    let synthesiser =
        Synthesiser::with_style(&corpus, fonts, style, |_| None).about(format_args!("cannot render {}", text.name))?;
    let words: Vec<_> = synthesiser.left_out().cloned().collect();
    if !words.is_empty() {
        notify(Notice::WordsLeftOut { words, missing_from: MissingFrom::Fonts });
    }

    let stem = config.line_image_stem().display().to_string();
    let _lock = writer.lock(&folder.join(&stem))?;
    let pages = config.style.max_pages.unwrap_or(DEFAULT_PAGES);
    (1..=pages).into_par_iter().try_for_each(|number| -> Result<()> {
        let (image, mut layout) = synthesiser.laid_out_page(config.style.seed.rotate_left(32) ^ number as u64)?;
        layout.image_name = format!("{stem}_{number:04}.png");
        let path = folder.join(&layout.image_name);
        writer.write_bytes(&path, &image.to_png().in_file(&path)?)?;
        Ok(writer.write_bytes(&path.with_extension("xml"), layout.to_page_xml().as_bytes())?)
    })?;
    notify(Notice::Wrote(Output::Layouts { pattern: folder.join(format!("{stem}_*.png")), pages }));
    Ok(())
}
