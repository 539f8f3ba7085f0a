//! The functions that run a job, each with its result as JSON.

use std::path::PathBuf;

use ocrtrain::{
    AlignConfig, CheckConfig, CrossValidation, DeviceCheck, DevicesConfig, DraftConfig, Error, EvalConfig,
    ExportConfig, Inventory, Notice, PageEvent, Precision, RecognizeConfig, RenderConfig, Result, Run, SegmentConfig,
    StopHandle, TrainConfig, TrainSegmenterConfig, TrainSettings,
};
use ocrtrain_job::notice::Output;
use ocrtrain_job::phrases::{Field, count, lines_of};
use ocrtrain_job::usage::refuse_if;
use pyo3::PyResult;
use pyo3::exceptions::PyValueError;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::errors::exception;
use crate::events::EventSender;
use crate::keywords::{Keywords, PROGRAM};

type Task = dyn FnOnce(&mut EventSender) -> Result<Value> + Send;

/// A job that is ready to start, and the handle that asks it to end early. Not all jobs heed the handle.
pub struct Work {
    pub run: Box<Task>,
    pub stop: StopHandle,
}

impl Work {
    fn new(stop: StopHandle, run: impl FnOnce(&mut EventSender) -> Result<Value> + Send + 'static) -> PyResult<Self> {
        Ok(Self { run: Box::new(run), stop })
    }

    /// The work of the Python function of this name.
    pub fn prepare(function: &str, keywords: Keywords) -> PyResult<Self> {
        match function {
            "train" => train(keywords.with_environment()),
            "evaluate" => evaluate(keywords.with_environment().fill()?),
            "check" => check(keywords.with_environment().fill()?),
            "draft" => draft(keywords.with_environment().fill()?),
            "align" => align(keywords.with_environment().fill()?),
            "segment" => segment(keywords.with_environment().fill()?),
            "train_segmenter" => train_segmenter(keywords.with_environment().fill()?),
            "recognize" => recognize(keywords.with_environment().fill()?),
            "export" => export(keywords.fill()?),
            "render" => render(keywords),
            "devices" => devices(keywords.fill()?),
            _ => Err(PyValueError::new_err(format!("there is no job called {function:?}"))),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct TrainKeywords {
    config: Option<PathBuf>,
    #[serde(flatten)]
    settings: TrainConfig,
}

fn train(keywords: Keywords) -> PyResult<Work> {
    let mut given = keywords.normalize::<TrainKeywords>()?;
    let mut settings = match given.remove("config") {
        Some(Value::String(file)) => TrainSettings::read(file.as_ref()).map_err(exception)?,
        _ => TrainSettings::default(),
    };
    settings.take_over(given.try_into().map_err(exception)?);
    let mut config = settings.to_config().map_err(exception)?;
    config.compute.probe_program = PROGRAM.get().cloned();

    if config.trains_every_fold() {
        let folds = CrossValidation::new(config).map_err(exception)?;
        return Work::new(folds.stop_handle(), move |events| {
            let summary = folds.train(|event| events.training(event))?;
            events.say(lines_of(&summary.fields()));
            Ok(json!(summary))
        });
    }
    let run = Run::new(config.clone()).map_err(exception)?;
    Work::new(run.stop_handle(), move |events| {
        let summary = run.train(|event| events.training(event))?;
        events.say(lines_of(&summary.fields(&config)));
        Ok(json!(summary))
    })
}

fn evaluate(mut config: EvalConfig) -> PyResult<Work> {
    config.compute.probe_program = PROGRAM.get().cloned();
    Work::new(StopHandle::default(), move |events| {
        let scores = ocrtrain::evaluate_with_progress(&config, |event| events.page(&event))?;
        config.judge(&scores)?;
        Ok(scores.to_json(config.listed()))
    })
}

fn check(mut config: CheckConfig) -> PyResult<Work> {
    config.compute.probe_program = PROGRAM.get().cloned();
    Work::new(StopHandle::default(), move |events| {
        Ok(ocrtrain::check(&config, |notice| events.notice(&notice))?.to_json())
    })
}

fn draft(mut config: DraftConfig) -> PyResult<Work> {
    config.compute.probe_program = PROGRAM.get().cloned();
    Work::new(config.stop.clone(), move |events| on_every_page(events, |on_event| ocrtrain::draft(&config, on_event)))
}

fn align(mut config: AlignConfig) -> PyResult<Work> {
    config.draft.compute.probe_program = PROGRAM.get().cloned();
    Work::new(config.draft.stop.clone(), move |events| {
        on_every_page(events, |on_event| ocrtrain::align(&config, on_event))
    })
}

fn segment(mut config: SegmentConfig) -> PyResult<Work> {
    config.compute.probe_program = PROGRAM.get().cloned();
    Work::new(config.stop.clone(), move |events| {
        on_every_page(events, |on_event| files_written(on_event, |on_event| ocrtrain::segment(&config, on_event)))
    })
}

fn recognize(mut config: RecognizeConfig) -> PyResult<Work> {
    config.compute.probe_program = PROGRAM.get().cloned();
    Work::new(config.stop.clone(), move |events| {
        on_every_page(events, |on_event| {
            let mut text = String::new();
            let files = files_written(on_event, |on_event| {
                ocrtrain::recognize(&config, |line| text.extend([line, "\n"]), on_event)
            })?;
            Ok(json!({ "text": text, "files": files }))
        })
    })
}

/// Runs a job, and returns the files that it tells of.
fn files_written(
    on_event: &mut dyn FnMut(PageEvent),
    job: impl FnOnce(&mut dyn FnMut(PageEvent)) -> Result<usize>,
) -> Result<Vec<String>> {
    let mut files = Vec::new();
    job(&mut |event| {
        if let PageEvent::Notice(Notice::Wrote(Output::Xml(file) | Output::Book(file))) = &event {
            files.push(file.to_string_lossy().into());
        }
        on_event(event);
    })?;
    Ok(files)
}

fn train_segmenter(mut config: TrainSegmenterConfig) -> PyResult<Work> {
    config.compute.probe_program = PROGRAM.get().cloned();
    Work::new(config.stop.clone(), move |events| {
        let summary = ocrtrain::train_segmenter(&config, |event| events.training(event))?;
        events.say(lines_of(&summary.fields()));
        Ok(json!(summary))
    })
}

/// Runs a job to its end, and then fails if some of its pages could not be used.
fn on_every_page<T: Serialize>(
    events: &mut EventSender,
    job: impl FnOnce(&mut (dyn FnMut(PageEvent) + Send)) -> Result<T>,
) -> Result<Value> {
    let mut failures = Vec::new();
    let result = job(&mut |event| {
        events.page(&event);
        if let PageEvent::Failed(error) = event {
            failures.push(error.to_string());
        }
    })?;
    if !failures.is_empty() {
        let pages = count(failures.len(), "page");
        return Err(Error::Failed(format!("{pages} could not be used:\n{}", failures.join("\n"))));
    }
    Ok(json!(result))
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ExportKeywords {
    int8: bool,
    float: bool,
    #[serde(flatten)]
    config: ExportConfig,
}

fn export(ExportKeywords { int8, float, mut config }: ExportKeywords) -> PyResult<Work> {
    refuse_if(int8 && float, "--int8 cannot be used with --float; choose one").map_err(exception)?;
    config.precision = int8.then_some(Precision::Int8).or(float.then_some(Precision::Float));
    Work::new(StopHandle::default(), move |events| {
        Ok(ocrtrain::export(&config, |notice| events.notice(&notice))?.to_json())
    })
}

fn render(mut keywords: Keywords) -> PyResult<Work> {
    if keywords.has("capture") && !keywords.has("degrade") {
        keywords.given.insert("degrade".into(), 1.into());
    }
    let config: RenderConfig = keywords.fill()?;
    Work::new(StopHandle::default(), move |events| {
        let pages = ocrtrain::render(&config, |notice| events.notice(&notice))?;
        Ok(pages.iter().map(|file| file.to_string_lossy()).collect())
    })
}

fn devices(mut config: DevicesConfig) -> PyResult<Work> {
    config.probe_program = PROGRAM.get().cloned();
    Work::new(StopHandle::default(), move |events| {
        let on_listed = |inventory: &Inventory| {
            for backend in &inventory.backends {
                if let Some(cause) = &backend.problem {
                    events.say(vec![format!("{} is unavailable: {cause}", backend.name)]);
                }
            }
        };
        let on_checked = |check: &DeviceCheck| events.say(vec![Field::new(&check.device, check).to_string()]);
        let found = ocrtrain::devices(&config, on_listed, on_checked)?;
        let json = found.to_json();
        found.outcome.map(|()| json)
    })
}
