//! Reads the pages that a line finder is trained or scored on.

use std::path::PathBuf;

use ocrtrain_data::Finding;
use ocrtrain_files::{Origin, Problem};
use ocrtrain_job::{Error, Result};
use ocrtrain_segment::TruePage;
use rayon::prelude::*;

use crate::discover;
use crate::page::Page;

/// Returns the pages that come with lines, and the pages and lines that cannot be used.
pub fn true_pages(inputs: &[PathBuf]) -> Result<(Vec<TruePage>, Vec<Finding>)> {
    let found = discover::pages(inputs)?;
    let mut skipped = [found.failed, found.passed_over].concat();
    let mut pages = Vec::new();
    let outcomes: Vec<_> = found.pages.into_par_iter().map(|page| (read(&page), page)).collect();
    for (outcome, page) in outcomes {
        let origin = Origin::file(page.document.layout_file.as_deref().unwrap_or(page.file()));
        match outcome {
            Ok(mut read) => {
                let finding = |(number, problem)| Finding {
                    origin: origin.clone().line(Some(page.index as u32), number),
                    problem,
                };
                skipped.extend(read.skipped.drain(..).map(finding));
                pages.push(read);
            }
            Err(problem) => skipped.push(Finding { origin, problem }),
        }
    }
    Ok((pages, skipped))
}

fn read(page: &Page) -> Result<TruePage, Problem> {
    let as_problem = |error: Error| Problem::new(error.root().to_string());
    let missing = || Problem::new("it has no PAGE or ALTO file; make one with `segment`, and correct it");
    let layout = page.layout().map_err(as_problem)?.ok_or_else(missing)?;
    TruePage::new(page.to_string(), &page.scan().map_err(as_problem)?.image, layout)
}
