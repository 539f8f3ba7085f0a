//! Finds and loads a line finder by any of its names, and runs it on a device.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use ocrtrain_files::read_bytes;
use ocrtrain_image::Image;
use ocrtrain_layout::Point;
use ocrtrain_nn::Engine;
use ocrtrain_segment::{FoundLines, Segmenter, find_lines};
use ocrtrain_train::{Checkpoint, Trainable};

use crate::compute::{Compute, ComputeConfig};
use crate::error::{About, Result, fail};
use crate::notice::Notify;
use crate::{models, run_files};

/// The name of the line finder that comes with the program.
pub const BUILT_IN: &str = "builtin";

/// Loads `builtin`, a line finder's file, a checkpoint's latest weights, or the best of a run's folder.
pub fn load(name: &Path, notify: Notify) -> Result<Segmenter> {
    if name.as_os_str().eq_ignore_ascii_case(BUILT_IN) {
        return Ok(Segmenter::built_in()?);
    }
    if models::has_checkpoint(name) {
        return models::best_of_run(name, notify);
    }
    let path = if name.is_dir() { name.join(run_files::SEGMENTER) } else { name.into() };
    if !path.is_file() {
        fail!("{}: there is no such line finder; give {BUILT_IN}, or the folder or the file of one", name.display());
    }
    let bytes = read_bytes(&path)?;
    if Checkpoint::is_checkpoint(&bytes) && !Segmenter::is_segmenter(&bytes) {
        return Ok(Checkpoint::from_bytes(&bytes).about(path.display())?.latest);
    }
    Segmenter::from_bytes(&bytes).about(path.display())
}

/// Whether a name is that of a line finder, and not of a recognizer.
pub fn is_line_finder(name: &Path) -> bool {
    load(name, &mut drop).is_ok()
}

/// A line finder that is loaded on a device. Any number of threads may use it, and they take turns at the network.
pub struct LineFinder {
    engine: Mutex<Box<dyn Engine>>,
    compute: Arc<Compute>,
}

impl LineFinder {
    pub(crate) fn new(engine: Box<dyn Engine>, compute: Arc<Compute>) -> Self {
        Self { engine: Mutex::new(engine), compute }
    }

    /// Chooses a device for the line finder alone.
    pub fn open(segmenter: &Segmenter, config: &ComputeConfig, notify: Notify) -> Result<Self> {
        let compute = Compute::start(config)?;
        let mut notices = Vec::new();
        let engine = compute.install(|| -> Result<_> {
            Ok(compute
                .open_device_for_reading(segmenter.as_ref(), None, &mut |notice| notices.push(notice))?
                .load(segmenter)?)
        })?;
        notices.into_iter().for_each(notify);
        Ok(Self::new(engine, Arc::new(compute)))
    }

    /// See [`find_lines`].
    pub fn find(&self, page: &Image, direction: Option<Point>) -> Result<FoundLines> {
        Ok(find_lines(page, direction, &mut |strips| {
            let engine = &mut **self.engine.lock().unwrap_or_else(PoisonError::into_inner);
            self.compute.install(|| engine.read(strips))
        })?)
    }
}
