//! The words for what is wrong with a run's model.

use ocrtrain_run::train::{Cause, Diagnosis, Discrepancy, Warning};

use super::phrases::{count, unworded};

pub fn warning(warning: &Warning) -> Vec<String> {
    let text = match warning {
        Warning::NotLearning(diagnosis) => return not_learning(diagnosis),
        Warning::NeverImproved { was_interrupted } => {
            let so_far = if *was_interrupted { "has not yet been seen to improve" } else { "never improved" };
            format!("training {so_far} on the starting model, so that is the one exported")
        }
        Warning::WorseThanStart { points, in_tesseract } => {
            let reader = if *in_tesseract { " in Tesseract" } else { "" };
            format!("the exported model is worse than the starting model{reader}, by {points:.2} points of CER")
        }
        Warning::Forgetting(points) => format!(
            "it reads the starting model's own words worse, by {points:.2} points; a higher --rehearsal keeps more"
        ),
        Warning::WorseInTesseract { points, cause } => {
            format!("Tesseract reads {points:.2} points worse than ocrtrain: {}", discrepancy(*cause))
        }
        Warning::TesseractFailed(cause) => format!("the model could not be scored in Tesseract: {cause}"),
        other => unworded(other),
    };
    vec![format!("warning: {text}")]
}

fn not_learning(diagnosis: &Diagnosis) -> Vec<String> {
    let fault = if diagnosis.may_be_too_early { "cannot read yet, or is not learning" } else { "is not learning" };
    let trained = count(diagnosis.lines, "line");
    let mut lines =
        vec![format!("warning: the model {fault}: CER is {:.1}% after {trained}. Likely causes:", diagnosis.cer)];
    lines.extend(diagnosis.causes.iter().map(|&likely| format!("  - {}", cause(likely))));
    lines
}

fn cause(cause: Cause) -> String {
    match cause {
        Cause::LearningRate { rate, usual } => {
            let fault = if rate > usual { "high" } else { "low" };
            format!("the learning rate is too {fault}; try {usual} in place of {rate}")
        }
        Cause::ReversedText => "the right-to-left text is stored in the wrong order; see `ocrtrain check`".into(),
        Cause::VerticalLines => "the lines are vertical; add --vertical".into(),
        Cause::SeveralLines => "the images hold several lines each; crop them to one".into(),
        Cause::InvertedImages => "the text is light on dark; invert the images, or add --polarity light".into(),
        Cause::FrozenLayers => "too much of the network is frozen; lower --freeze".into(),
        Cause::TooFewUpdates(updates) => {
            format!("there have been only {}; lower --batch-size", count(updates, "update"))
        }
        Cause::Overfitting => {
            "it reads its training lines well, so they are too few or unlike the evaluation lines; add more".into()
        }
        Cause::TooShort(lines) => format!("the run is too short; it can take {lines} lines of training"),
        Cause::WrongTranscriptions => {
            "the texts may not belong to their images; compare them in report.html, or with `ocrtrain check --model`"
                .into()
        }
        Cause::NoStartingModel => "starting from a trained model needs far fewer lines; try --from".into(),
    }
}

fn discrepancy(cause: Discrepancy) -> String {
    let words = match cause {
        Discrepancy::Dictionaries => "its dictionaries mislead it; try export --no-dictionaries",
        Discrepancy::Spaces => {
            "it adds or drops spaces; for a script without them, the model needs preserve_interword_spaces 1"
        }
        Discrepancy::Order => {
            "it prints the right characters in another order, as it can in lines that mix both directions"
        }
        Discrepancy::SubLanguages => {
            "the model's tessedit_load_sublangs has another model read beside it; remove that with --tesseract-config"
        }
        Discrepancy::Unknown => {
            "the likeliest cause is a setting in the model; compare the readings with eval --tesseract and without"
        }
    };
    words.into()
}
