//! The commands that Python can run, each with its result as JSON.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use ocrtrain::cli::Command;
use ocrtrain::cli::commands::{check, devices, eval, export, train};
use ocrtrain::cli::shared_flags::RenderFlags;
use ocrtrain::{CrossValidation, DraftConfig, Int8Cost, Run, StopHandle};
use ocrtrain_job::phrases::count;
use serde_json::{Value, json, to_value};

use crate::events::Teller;

pub type Work = Box<dyn FnOnce(&mut Teller) -> Result<Value> + Send>;

/// A command's work, and the handle that asks it to end early. Not all work heeds the handle.
pub fn prepare(command: Command) -> Result<(Work, StopHandle)> {
    let work: Work = match command {
        Command::Train(arguments) => return prepare_training(*arguments),
        Command::Draft(draft) => return Ok(prepare_drafting(draft.config(), None)),
        Command::Align(align) => return Ok(prepare_drafting(align.config(), Some(align.text))),
        Command::Check(arguments) => {
            Box::new(move |teller| Ok(check::to_json(&arguments.check(|notice| teller.notice(&notice))?)))
        }
        Command::Eval(arguments) => Box::new(move |teller| evaluate(&arguments, teller)),
        Command::Export(arguments) => Box::new(move |teller| export(arguments, teller)),
        Command::Render(flags) => Box::new(move |teller| render(&flags, teller)),
        Command::Devices(arguments) => Box::new(move |teller| list_devices(&arguments, teller)),
        _ => bail!("this command has no function in Python"),
    };
    Ok((work, StopHandle::default()))
}

fn prepare_training(arguments: train::Arguments) -> Result<(Work, StopHandle)> {
    let config = arguments.config()?;
    if config.trains_every_fold() {
        let folds = CrossValidation::new(config)?;
        let stop = folds.stop_handle();
        let work = move |teller: &mut Teller| {
            let summary = folds.train(|event| teller.training(event))?;
            teller.say(summary.fields().iter().map(ToString::to_string).collect());
            Ok(to_value(summary)?)
        };
        return Ok((Box::new(work), stop));
    }

    let run = Run::new(config.clone())?;
    let stop = run.stop_handle();
    let work = move |teller: &mut Teller| {
        let summary = run.train(|event| teller.training(event))?;
        teller.say(summary.fields(&config).iter().map(ToString::to_string).collect());
        Ok(to_value(summary)?)
    };
    Ok((Box::new(work), stop))
}

fn prepare_drafting(config: DraftConfig, running_text: Option<PathBuf>) -> (Work, StopHandle) {
    let stop = config.stop.clone();
    (Box::new(move |teller| draft(&config, running_text.as_deref(), teller)), stop)
}

fn draft(config: &DraftConfig, running_text: Option<&Path>, teller: &mut Teller) -> Result<Value> {
    let mut failures = Vec::new();
    let on_event = |event| {
        teller.page(&event);
        if let ocrtrain::PageEvent::Failed(error) = event {
            failures.push(error.to_string());
        }
    };
    let drafted = match running_text {
        Some(running_text) => ocrtrain::align(config, running_text, on_event)?,
        None => ocrtrain::draft(config, on_event)?,
    };
    ensure!(failures.is_empty(), "{} could not be used:\n{}", count(failures.len(), "page"), failures.join("\n"));
    Ok(to_value(drafted)?)
}

fn evaluate(arguments: &eval::Arguments, teller: &mut Teller) -> Result<Value> {
    let config = arguments.config();
    let page = arguments.report_page()?;
    let scores = arguments.score(|event| teller.page(&event))?;
    if let Some(page) = page {
        page.write(&config, &scores, |notice| teller.notice(&notice))?;
    }
    config.judge(&scores)?;
    Ok(eval::to_json(&scores, arguments.top()))
}

fn export(arguments: export::Arguments, teller: &Teller) -> Result<Value> {
    let exported = ocrtrain::export(&arguments.config(), |notice| teller.notice(&notice))?;
    let int8_cost = match exported.int8_cost {
        Some(Int8Cost::Measured { cer_before, cer_after, lines, .. }) => {
            json!({ "cer_before": cer_before, "cer_after": cer_after, "lines": lines })
        }
        _ => Value::Null,
    };
    Ok(json!({
        "files": paths(&exported.files),
        "precision": exported.precision.to_string(),
        "bytes": exported.bytes,
        "int8_cost": int8_cost,
    }))
}

fn render(flags: &RenderFlags, teller: &Teller) -> Result<Value> {
    for flag in flags.inert_flags() {
        teller.notice(&flag);
    }
    Ok(paths(&ocrtrain::render(&flags.config(), |notice| teller.notice(&notice))?))
}

fn list_devices(arguments: &devices::Arguments, teller: &Teller) -> Result<Value> {
    arguments.survey(|survey| {
        for backend in &survey.backends {
            if let Some(cause) = &backend.problem {
                teller.say(vec![format!("{} is unavailable: {cause}", backend.name)]);
            }
        }
        if arguments.check {
            survey.check(|check| teller.say(vec![devices::describe_check(&check).to_string()]))?;
        }
        Ok(devices::to_json(survey, &[]))
    })
}

fn paths(files: &[PathBuf]) -> Value {
    files.iter().map(|file| file.to_string_lossy()).collect()
}
