//! The lines of the two list files.

use std::path::Path;

use ocrtrain_data::Line;
use ocrtrain_job::ground_truth::{account_for, check_readable};
use ocrtrain_job::{About, Result};
use ocrtrain_model::Model;
use ocrtrain_train::check_fit;

use crate::cli::terminal;

pub struct Lines {
    pub training: Vec<Line>,
    /// It is empty without `--eval_listfile`.
    pub evaluation: Vec<Line>,
    /// The number of unusable training lines for each usable one.
    pub skip_ratio: f64,
}

impl Lines {
    pub fn read(training_list: &Path, evaluation_list: Option<&Path>, model: &Model) -> Result<Self> {
        let notify = &mut terminal::notice;
        let mut training = ocrtrain_data::read(&[training_list.into()])?;
        training.retain(|line| check_fit(line.size(), &line.visual_text(), model.spec(), Some(model.codec())));
        account_for(&training, notify)?;
        // The sample that is read for the log must not follow the order of the files.
        training.lines.sort_by_key(Line::image_hash);

        let mut evaluation = Vec::new();
        if let Some(list) = evaluation_list {
            let mut dataset = ocrtrain_data::read(&[list.into()])?;
            dataset.retain(|line| check_readable(line, model.spec()));
            account_for(&dataset, notify).about("--eval_listfile")?;
            evaluation = dataset.lines;
        }
        let skip_ratio = training.skipped.len() as f64 / training.lines.len() as f64;
        Ok(Self { training: training.lines, evaluation, skip_ratio })
    }
}
