//! Has each model read the same lines or pages.

use std::collections::HashSet;

use ocrtrain_data::{Dataset, Split};
use ocrtrain_files::Kind;
use ocrtrain_job::compute::{Compute, evaluate_on};
use ocrtrain_job::eval_config::{EvalConfig, uncorrected_truth};
use ocrtrain_job::ground_truth::{self, rescore};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::scores::{ReadBy, Scores};
use ocrtrain_job::{DeviceChoice, Notice, Result, decoding, fail, models, tesseract};
use ocrtrain_pages::{PageEvent, evaluate_pages};
use ocrtrain_recognize::{Evaluation, Recognizer};
use ocrtrain_report::EvalPage;
use ocrtrain_text::Rules;

/// Measures the character and word error rates of one or more models, with confidence intervals.
pub fn evaluate(config: &EvalConfig, mut notify: impl FnMut(Notice) + Send) -> Result<Scores> {
    evaluate_with_progress(config, |event| {
        if let PageEvent::Notice(notice) = event {
            notify(notice);
        }
    })
}

/// Does the same as [`evaluate`], and with [`EvalConfig::pages`] also tells of each page as it is read.
pub fn evaluate_with_progress(config: &EvalConfig, mut on_event: impl FnMut(PageEvent) + Send) -> Result<Scores> {
    config.validate()?;
    let page = config.report.as_deref().map(|path| EvalPage::new(path, config.top)).transpose()?;
    let scores = if config.pages {
        evaluate_pages(config, &mut on_event)?
    } else {
        evaluate_lines(config, |notice| on_event(PageEvent::Notice(notice)))?
    };
    if let Some(page) = page {
        page.write(config, &scores, |notice| on_event(PageEvent::Notice(notice)))?;
    }
    Ok(scores)
}

/// What the models have made of the ground truth.
struct Readings {
    dataset: Dataset,
    /// There is one for each model.
    evaluations: Vec<Evaluation>,
    /// The first model's evaluation with its language model or dictionary, if it has one.
    with_language_model: Option<Evaluation>,
    reader: ReadBy,
}

fn evaluate_lines(config: &EvalConfig, mut notify: impl FnMut(Notice) + Send) -> Result<Scores> {
    let compute = Compute::start(&config.compute)?;
    compute.install(|| {
        config.ground_truth.check_columns(&[&config.inputs])?;
        let Readings { dataset, evaluations, with_language_model, reader } = if config.tesseract {
            read_with_tesseract(config, &mut notify)?
        } else {
            read_on_device(config, &compute, &mut notify)?
        };
        // A damaged image in a record file shows only when it is decoded.
        let first = &evaluations[0];
        if !first.skipped.is_empty() {
            notify(Notice::Skipped(first.skipped.clone()));
        }
        if first.lines == 0 {
            fail!("no usable line: every image is damaged");
        }
        let unscored = [&dataset.skipped[..], &first.skipped].concat();
        let rules = config.rules()?;
        let evaluations = evaluations.into_iter().map(|evaluation| rescore(evaluation, &dataset.lines, &rules));
        let mut scores = Scores::new(config.models().zip(evaluations), unscored, reader)?;
        scores.with_language_model =
            with_language_model.map(|evaluation| rescore(evaluation, &dataset.lines, &rules).errors);
        Ok(scores)
    })
}

/// The ground truth, without the pages that seem to hold an OCR engine's output.
fn read_truth(config: &EvalConfig) -> Result<Dataset> {
    let mut dataset = config.ground_truth.read(&config.inputs, config.vertical, Split::Test)?;
    if config.ignore_case {
        dataset.apply_rules(&Rules::default().ignoring_case());
    }
    let uncorrected = dataset.warnings.extract_if(.., |warning| warning.problem.kind() == Kind::Uncorrected);
    let files: HashSet<String> = uncorrected.map(|warning| warning.origin.path().to_owned()).collect();
    if !config.corrected {
        dataset.retain(|line| if files.contains(line.origin().path()) { Err(uncorrected_truth()) } else { Ok(()) });
    }
    Ok(dataset)
}

fn read_with_tesseract(config: &EvalConfig, notify: Notify) -> Result<Readings> {
    config.compute.note_unused_gpu(notify);
    let psm = config.psm.unwrap_or(tesseract::RAW_LINE);
    let readers = config.models().map(|name| models::for_tesseract(name, psm, notify)).collect::<Result<Vec<_>>>()?;
    let dataset = read_truth(config)?;
    ground_truth::account_for(&dataset, notify)?;
    let evaluations = readers.iter().map(|reader| reader.evaluate(&dataset.lines)).collect::<Result<_>>()?;
    let reader = ReadBy::Tesseract { version: tesseract::version().unwrap_or_default(), psm };
    Ok(Readings { dataset, evaluations, with_language_model: None, reader })
}

fn read_on_device(config: &EvalConfig, compute: &Compute, notify: Notify) -> Result<Readings> {
    let models = config.models().map(|name| models::load(name, notify)).collect::<Result<Vec<_>>>()?;
    let decoder = decoding::decoder(&config.model, &models[0], config.language_model.as_deref())?;
    let device = compute.open_device_for_reading(models[0].network(), None, notify)?;
    let mut dataset = read_truth(config)?;
    for model in &models {
        dataset.retain(|line| ground_truth::check_readable(line, model.spec()));
    }
    ground_truth::account_for(&dataset, notify)?;
    let [first, with_decoder] =
        Recognizer::on(&mut *device.load(&models[0])?, &models[0]).evaluate_with(&dataset.lines, &decoder)?;
    let with_language_model = decoder.language.is_some().then_some(with_decoder);
    let others = models[1..].iter().map(|model| evaluate_on(&device, model, &dataset.lines));
    let evaluations = [Ok(first)].into_iter().chain(others).collect::<Result<_>>()?;
    let reader = ReadBy::Ocrtrain(DeviceChoice::of(&device, models[0].spec())?);
    Ok(Readings { dataset, evaluations, with_language_model, reader })
}
