//! One picture of many lines, for a person to look over.

use std::path::Path;

use ocrtrain_files::Writer;
use ocrtrain_image::Image;

use crate::error::Result;
use crate::notice::Output;

pub fn write(writer: &Writer, path: &Path, lines: &[Image]) -> Result<Output> {
    let sheet = ocrtrain_render::contact_sheet(lines)?;
    let png = sheet.to_png().map_err(|cause| ocrtrain_files::Error::new(path, cause))?;
    writer.write_bytes(path, &png)?;
    Ok(Output::ContactSheet { path: path.into(), lines: lines.len() })
}
