//! Room for lines that have been decoded and scaled, so that this is not done again in every epoch.

use std::sync::OnceLock;

use ocrtrain_data::Line;
use ocrtrain_image::Scaled;

/// An empty slot for each of the first lines, for as many as fit in `bytes` once they are scaled to `height`.
pub(crate) fn empty_cache<T>(lines: &[Line], height: usize, bytes: usize) -> Vec<OnceLock<T>> {
    let mut slots = Vec::new();
    let mut used = 0;
    for line in lines {
        used += Scaled::width_of(line.size(), height).unwrap_or(0) * height;
        if used > bytes {
            break;
        }
        slots.push(OnceLock::new());
    }
    slots
}
