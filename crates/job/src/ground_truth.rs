//! Reading ground truth for a job, and accounting for every line of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use ocrtrain_data::{Dataset, DatasetReader, Finding, Line, Split};
use ocrtrain_files::{Kind, Origin, Problem, read_text};
use ocrtrain_image::Scaled;
use ocrtrain_model::Spec;
use ocrtrain_recognize::Evaluation;
use ocrtrain_text::Rules;
use serde::{Deserialize, Serialize};

use crate::error::{About, Result, fail};
use crate::notice::{Notice, Notify};
use crate::usage::refuse_if;

/// How ground truth is read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Ground truth"))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct GroundTruthConfig {
    /// The column of a manifest that names the images [default: found by its name and content].
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME|NUMBER"))]
    pub image_column: Option<String>,
    /// The column of a manifest that has the texts [default: found by its name].
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME|NUMBER"))]
    pub text_column: Option<String>,
    /// Character rules for transcriptions and readings, with one on each line, such as "ſ -> s".
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub rules: Option<PathBuf>,
    /// The lines to take from a manifest or a kraken file that assigns them to splits [default: train, but test for
    /// eval and all for check].
    #[cfg_attr(feature = "cli", arg(long))]
    pub split: Option<Split>,
}

impl GroundTruthConfig {
    /// Refuses the choice of a column unless one of the job's inputs has columns.
    pub fn check_columns(&self, inputs: &[&[PathBuf]]) -> Result<()> {
        let chooses_a_column = self.image_column.is_some() || self.text_column.is_some();
        refuse_if(
            chooses_a_column && !self.reader().finds_a_manifest(&inputs.concat())?,
            "--image-column and --text-column choose the columns of a manifest, and no input is one",
        )?;
        let is_arrow =
            |input: &PathBuf| input.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("arrow"));
        refuse_if(
            self.split.is_some()
                && !inputs.concat().iter().any(is_arrow)
                && !self.reader().finds_a_manifest(&inputs.concat())?,
            "--split chooses lines of a manifest or of a kraken file, and no input is one",
        )
    }

    /// Reads the character rules. There are none if no file is named.
    pub fn rules(&self) -> Result<Rules> {
        let Some(path) = &self.rules else { return Ok(Rules::default()) };
        let rules = Rules::parse(&read_text(path)?).about(path.display())?;
        if rules.is_empty() {
            fail!("{}: it has no rules; fill it, or drop --rules", path.display());
        }
        Ok(rules)
    }

    /// Reads ground truth. With `vertical`, line images that are taller than they are wide are rotated. `split` is the
    /// one that is read unless the settings choose another.
    pub fn read(&self, inputs: &[PathBuf], vertical: bool, split: Split) -> Result<Dataset> {
        self.read_near(&std::env::temp_dir(), inputs, vertical, self.split.unwrap_or(split))
    }

    /// Reads this split of some ground truth, and keeps the images that do not fit in memory on the disk that is to hold
    /// `output`.
    pub fn read_near(&self, output: &Path, inputs: &[PathBuf], vertical: bool, split: Split) -> Result<Dataset> {
        let rules = self.rules()?;
        let existing_folder = output.ancestors().find(|folder| folder.is_dir());
        let mut reader = self.reader();
        reader.vertical = vertical;
        reader.split = split;
        reader.temporary_folder = existing_folder.unwrap_or(Path::new(".")).into();
        let mut dataset = reader.read(inputs)?;
        dataset.apply_rules(&rules);
        Ok(dataset)
    }

    fn reader(&self) -> DatasetReader {
        DatasetReader {
            image_column: self.image_column.clone(),
            text_column: self.text_column.clone(),
            ..DatasetReader::default()
        }
    }
}

/// Reads ground truth to score a model on, with the default settings.
pub fn read(inputs: &[PathBuf], vertical: bool) -> Result<Dataset> {
    GroundTruthConfig::default().read(inputs, vertical, Split::Test)
}

/// Scores the readings of `lines` again, once the rules that the lines have been through are applied to them too.
pub fn rescore(evaluation: Evaluation, lines: &[Line], rules: &Rules) -> Evaluation {
    if rules.is_empty() {
        return evaluation;
    }
    let skipped: HashSet<&Origin> = evaluation.skipped.iter().map(|finding| &finding.origin).collect();
    let misread = evaluation.worst().into_iter();
    let readings: HashMap<_, _> = misread.map(|read| ((&read.origin, read.line.image_hash()), &read.reading)).collect();

    let mut rescored = Evaluation::default();
    rescored.skipped = evaluation.skipped.clone();
    for line in lines.iter().filter(|line| !skipped.contains(line.origin())) {
        match readings.get(&(line.origin(), line.image_hash())) {
            Some(reading) => rescored.add(line, rules.apply(reading, line.order())),
            None => rescored.add(line, line.text().into()),
        }
    }
    rescored
}

/// Checks that a line's image can be scaled to the height of a network, which is all that reading it needs.
pub fn check_readable(line: &Line, spec: &Spec) -> Result<(), Problem> {
    Scaled::width_of(line.size(), spec.height()).map(drop)
}

/// Tells of every line that was skipped or is doubtful, and fails if no line is left.
pub fn account_for(dataset: &Dataset, notify: Notify) -> Result<()> {
    if !dataset.skipped.is_empty() {
        notify(Notice::Skipped(dataset.skipped.clone()));
    }
    if !dataset.warnings.is_empty() {
        notify(Notice::Doubtful(dataset.warnings.clone()));
    }
    require_lines(dataset)
}

pub fn require_lines(dataset: &Dataset) -> Result<()> {
    if !dataset.lines.is_empty() {
        return Ok(());
    }
    match dataset.skipped.first() {
        None => fail!(
            "no ground truth found; expected images with .gt.txt, .box or .xml files, .lstmf files, or a manifest"
        ),
        Some(first) => fail!("no usable line: {} skipped, of which the first is {first}", dataset.skipped.len()),
    }
}

/// How many findings there are of each kind.
pub fn count_by_kind(findings: &[Finding]) -> Vec<(Kind, usize)> {
    let mut counts = BTreeMap::new();
    for finding in findings {
        *counts.entry(finding.problem.kind()).or_default() += 1;
    }
    counts.into_iter().collect()
}
