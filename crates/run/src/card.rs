//! A run's model card: Markdown, under the front matter that Hugging Face and HTRMoPo read.
//!
//! A card is made to be published, so it takes no path and no line of text from the run.

use std::collections::BTreeSet;

use ocrtrain_job::card_file::Card;
use ocrtrain_job::phrases::{count, interval};
use ocrtrain_text::{is_mark, script_code_of};
use ocrtrain_train::{Checkpoint, StopReason};
use serde_json::{Map, Value, json};

use crate::card_config::iso_code;
use crate::config::TrainConfig;
use crate::setup::listing::{describe_augmentation, describe_recipe};
use crate::setup::{LineMix, Rehearsal};
use crate::summary::{ErrorRates, Summary};

const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// The usual licences of models, as HTRMoPo spells them. Any other is given by its name alone.
const LICENCES: &str = "AGPL-3.0 Apache-2.0 BSD-2-Clause BSD-3-Clause CC-BY-4.0 CC-BY-NC-4.0 CC-BY-NC-ND-4.0 \
    CC-BY-NC-SA-4.0 CC-BY-ND-4.0 CC-BY-SA-4.0 CC0-1.0 EUPL-1.1 GPL-2.0 GPL-3.0 ISC LGPL-2.1 LGPL-3.0 MIT MPL-2.0 \
    ODbL-1.0 Unlicense other-at other-closed other-nc other-open other-pd";

/// What a card is made from.
pub struct Facts<'a> {
    pub config: &'a TrainConfig,
    pub run: &'a Checkpoint,
    pub mix: &'a LineMix,
    pub summary: &'a Summary,
}

impl Facts<'_> {
    pub fn card(&self) -> Card {
        let name = &self.config.name;
        let mut text = String::from("---\n");
        for (key, value) in self.front_matter() {
            // JSON is also YAML. HTRMoPo takes three hyphens or pluses for the end of the front matter, wherever they are.
            let value = value.to_string().replace("--", "-\\u002d").replace("++", "+\\u002b");
            text += &format!("{key}: {value}\n");
        }
        text += &format!("---\n\n# {}\n\n{}\n\n", plain(name), self.description());
        let sections = [
            ("Provenance", self.provenance()),
            ("Accuracy", self.accuracy()),
            ("Training data", self.data()),
            ("Alphabet", self.alphabet()),
            ("Settings", self.settings()),
            ("How to use it", format!("In the folder that holds the model:\n\n{}", Card::usage(name))),
        ];
        for (heading, body) in sections.into_iter().filter(|(_, body)| !body.is_empty()) {
            text += &format!("## {heading}\n\n{body}\n");
        }
        Card { name: name.clone(), text }
    }

    fn front_matter(&self) -> Map<String, Value> {
        let given = &self.config.card;
        let key_of = |name: &str| name.to_lowercase().replace([' ', '-'], "");
        let licence = given.license.as_ref().and_then(|name| LICENCES.split(' ').find(|id| key_of(id) == key_of(name)));
        let authors: Vec<_> = given.authors.iter().map(|name| json!({ "name": one_line(name) })).collect();
        let datasets: BTreeSet<_> = given.sources.iter().filter(|source| is_url(source)).collect();
        let fields = json!({
            "id": self.config.name,
            "summary": self.description(),
            "authors": authors,
            "license": licence.unwrap_or("notspecified"),
            "license_name": given.license.as_deref().filter(|_| licence.is_none()).map(one_line),
            "software_name": "tesseract",
            "software_hints": ["version>=5"],
            "language": self.languages(),
            "script": self.scripts(),
            "model_type": ["recognition"],
            "datasets": (!datasets.is_empty()).then_some(datasets),
            "metrics": self.summary.eval_cer.map(|cer| json!({ "cer": (cer * 100.0).round() / 100.0 })),
            "pipeline_tag": "image-to-text",
            "tags": ["ocr", "tesseract", "ocrtrain"],
        });
        let mut fields = fields.as_object().cloned().unwrap_or_default();
        fields.retain(|_, value| !value.is_null());
        fields
    }

    fn description(&self) -> String {
        let start = match (&self.run.base, self.stock_model()) {
            (None, _) => "trained from scratch".into(),
            (Some(_), Some(name)) => format!("fine-tuned from `{name}`"),
            (Some(_), None) => "fine-tuned from another model".into(),
        };
        format!("A line recognition model for Tesseract 5, {start} with ocrtrain {RELEASE}.")
    }

    /// The starting model's name, if it is that of one of Tesseract's languages. Any other may be private.
    fn stock_model(&self) -> Option<&str> {
        let name = self.config.from.as_ref()?.file_stem()?.to_str()?;
        let language = name.trim_end_matches("_vert");
        (ocrtrain_langdata::code_of(language) == Some(language)).then_some(name)
    }

    fn languages(&self) -> BTreeSet<String> {
        let given: BTreeSet<String> = self.config.card.languages.iter().filter_map(|name| iso_code(name)).collect();
        let implied = self.config.langdata.code().or(self.stock_model()).and_then(ocrtrain_langdata::iso_code_of);
        if given.is_empty() { [implied.unwrap_or("und").into()].into() } else { given }
    }

    fn characters(&self) -> BTreeSet<char> {
        self.run.best.codec().unicharset().printable().flat_map(|(_, entry)| entry.chars()).collect()
    }

    fn scripts(&self) -> BTreeSet<&str> {
        let letters = self.characters().into_iter().filter(|character| character.is_alphabetic());
        let scripts: BTreeSet<&str> = letters.map(script_code_of).filter(|code| !code.starts_with('Z')).collect();
        if scripts.is_empty() { ["Zyyy"].into() } else { scripts }
    }

    fn provenance(&self) -> String {
        let given = &self.config.card;
        let authors = given.authors.iter().map(|name| ("Author", name));
        let licence = given.license.iter().map(|name| ("Licence", name));
        let sources = given.sources.iter().map(|source| ("Source", source));
        let rules = given.transcription_rules.iter().map(|rules| ("Transcription rules", rules));
        let item = |(label, text): (&str, &String)| {
            if is_url(text) { format!("- {label}: <{text}>\n") } else { format!("- {label}: {}\n", plain(text)) }
        };
        authors.chain(licence).chain(sources).chain(rules).map(item).collect()
    }

    fn accuracy(&self) -> String {
        let measured = &self.summary.measurements;
        let Some(own) = measured.own.filter(|_| measured.is_held_out) else {
            return "It has not been measured on held-out lines.\n".into();
        };
        let mut text = String::from("The character error rate (CER) is that of lines which were held out of training.");
        if measured.is_rendered {
            text += " They are only rendered, and real ones will read worse.";
        }
        text += "\n\n| Read by | Lines | CER | Interval | CER of the starting model |\n|---|---|---|---|---|\n";
        let tesseract = measured.tesseract_version.as_deref().zip(measured.tesseract);
        for (reader, rates) in [("ocrtrain, without dictionaries", own)].into_iter().chain(tesseract) {
            let ErrorRates { before, after, lines, .. } = rates;
            let range = rates.interval.map(interval).unwrap_or_default();
            let before = before.map(|cer| format!("{cer:.2}%")).unwrap_or_default();
            text += &format!("| {reader} | {lines} | {after:.2}% | {range} | {before} |\n");
        }
        text
    }

    fn data(&self) -> String {
        let mix = self.mix;
        let mut items = Vec::new();
        if mix.ground_truth > 0 {
            items.push(format!("{} of ground truth", count(mix.ground_truth, "line")));
        }
        if let Some(text) = &mix.text {
            let fonts = plain(&text.fonts.join(", "));
            items.push(format!("{} in each epoch rendered from a text, in {fonts}", count(text.lines, "line")));
        }
        if let Some(scarce) = &mix.scarce {
            items.push(format!("{} in each epoch rendered for scarce characters", count(scarce.lines, "line")));
        }
        if let Some(Rehearsal::On { lines, .. }) = &mix.rehearsal {
            items.push(format!("{} in each epoch rendered from the starting model's words", count(*lines, "line")));
        }
        items.iter().map(|item| format!("- {item}\n")).collect()
    }

    fn alphabet(&self) -> String {
        let shown = |character: char| match character {
            _ if is_mark(character) => format!("◌{character}"),
            '"' | '\'' | '\\' => character.into(),
            _ => character.escape_debug().to_string(),
        };
        let characters: Vec<String> = self.characters().into_iter().filter(|&c| c != ' ').map(shown).collect();
        let rows: String = characters.chunks(40).map(|row| format!("    {}\n", row.join(" "))).collect();
        format!("It has the space and {}:\n\n{rows}", count(characters.len(), "other character"))
    }

    fn settings(&self) -> String {
        let Summary { net_spec, lines_trained, stop_reason, .. } = self.summary;
        let recipe = &self.run.recipe;
        let ending = if *stop_reason == StopReason::Interrupted { ", after which it was interrupted" } else { "" };
        format!(
            "- Network: `{net_spec}`\n- Length: {}{ending}\n- Recipe: {}\n- Augmentation: {}\n",
            count(*lines_trained, "line"),
            describe_recipe(recipe),
            describe_augmentation(recipe, self.run.budget, self.mix),
        )
    }
}

fn is_url(text: &str) -> bool {
    let is_plain = text.chars().all(|character| character.is_ascii_graphic() && !"<>".contains(character));
    is_plain && (text.starts_with("https://") || text.starts_with("http://"))
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Markdown that shows `text` as it is.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for character in one_line(text).chars() {
        if r"\`*_[]<>&#|~$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
