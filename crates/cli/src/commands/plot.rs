//! `ocrtrain plot`

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use ocrtrain_data::Image;
use plotters::prelude::*;

use super::png_path;
use super::train::history::{self, METRICS_FILE};
use crate::{output, report};

const SIZE: (u32, u32) = (1000, 600);
const INK: RGBColor = RGBColor(20, 90, 170);

/// Draw how a run's error or loss fell, as a PNG
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder that train wrote
    run: PathBuf,
    /// The picture to write
    #[arg(long, value_name = "FILE", value_parser = png_path)]
    output: PathBuf,
    /// Draw the training loss, and not the CER on the evaluation lines
    #[arg(long)]
    loss: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (key, label) =
            if self.loss { ("loss", "CTC loss for each character") } else { ("cer", "CER on the evaluation lines, %") };
        let path = self.run.join(METRICS_FILE);
        let points = history::points(&history::read(&path)?, key);
        ensure!(!points.is_empty(), "{}: the run has measured nothing yet", path.display());

        let mut pixels = vec![255; 3 * (SIZE.0 * SIZE.1) as usize];
        draw(&mut pixels, &points, label).map_err(|cause| anyhow!("cannot draw the plot: {cause}"))?;
        let png = Image::colour(SIZE.0 as usize, pixels).and_then(|image| image.to_png());
        let png = png.map_err(|cause| ocrtrain_data::Error::new(&self.output, cause))?;
        output::writer("plot").reading([path]).write_bytes(&self.output, &png)?;
        report::result(format_args!("wrote {}", self.output.display()))
    }
}

/// The scale is logarithmic, as errors fall from 100% to near 1%. Zero lies on its floor.
fn draw(pixels: &mut [u8], points: &[(f64, f64)], label: &str) -> Result<(), Box<dyn std::error::Error>> {
    plotters::style::register_font("sans-serif", FontStyle::Normal, dejavu::sans::regular()).map_err(|_| "no font")?;
    let values = || points.iter().map(|point| point.1).filter(|&value| value > 0.0);
    let (floor, ceiling) = (values().fold(1.0, f64::min) / 2.0, values().fold(1.0, f64::max) * 1.5);
    let last = points.iter().map(|point| point.0).fold(1.0, f64::max);
    let points = points.iter().map(|&(lines, value)| (lines, value.max(floor)));

    let area = BitMapBackend::with_buffer(pixels, SIZE).into_drawing_area();
    let mut builder = ChartBuilder::on(&area);
    let mut chart = builder
        .margin(24)
        .x_label_area_size(56)
        .y_label_area_size(72)
        .build_cartesian_2d(0.0..last * 1.02, (floor..ceiling).log_scale())?;
    chart
        .configure_mesh()
        .x_desc("Lines trained on")
        .y_desc(label)
        .label_style(("sans-serif", 18))
        .x_label_formatter(&|lines| format!("{lines:.0}"))
        .y_label_formatter(&|value| format!("{}", *value as f32))
        .light_line_style(RGBColor(238, 238, 238))
        .draw()?;
    chart.draw_series(LineSeries::new(points, INK.filled().stroke_width(2)).point_size(3))?;
    Ok(area.present()?)
}
