//! What a checkpoint remembers of how its run was started, so that a resumed run can be shown to be the same one.

use std::collections::BTreeMap;
use std::fmt::Debug;

use ocrtrain_job::{Result, fallbacks};
use ocrtrain_model::{Model, Precision};
use ocrtrain_render::Font;
use ocrtrain_train::Checkpoint;

use crate::alphabet::Alphabet;
use crate::config::TrainConfig;

/// The keys of [`Checkpoint::identity`]. They and their values are part of the checkpoint's format.
const LINES: &str = "lines";
const IMAGES: &str = "images";
const STARTING_MODEL: &str = "from";
const SETTINGS: &str = "settings";
const GIVEN_FONTS: &str = "fonts";
const FONTS_IN_USE: &str = "fonts in use";
const SPLIT: &str = "split";
const BY_LOT: &str = "by lot";
const BY_PAGE: &str = "by lot, with drafted pages whole";
const LABELS: &str = "labels";

/// A CRC-32.
pub type Fingerprint = u32;

/// How the held-out lines are chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Split {
    /// The hash of each page or lone line decides, so that adding lines moves no other.
    ByPage,
    /// The same, but the lines that `draft` and `align` have cut count as lone. Some released checkpoints have this.
    ByHash,
    /// An exact share is held out. The first released checkpoints have this.
    ExactShare,
}

/// A fingerprint is `None` if the release that wrote the checkpoint did not take it.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    /// Of the texts and sizes of the lines.
    pub lines: Option<Fingerprint>,
    /// Of the pixels of the ground truth. A run without it evaluates on all of its held-out lines.
    pub images: Option<Fingerprint>,
    /// Of the model that the run fine-tunes.
    pub starting_model: Option<Fingerprint>,
    /// Of the names of the fonts that the settings ask for.
    pub given_fonts: Option<Fingerprint>,
    /// Of the fonts that lines are really rendered in, which may be the system's.
    pub fonts_in_use: Option<Fingerprint>,
    /// The settings that shape the alphabet, the dictionaries and the rendered lines, as flags.
    pub settings: String,
    pub split: Split,
    /// Whether the transcriptions were found to have one letter case where the images have both.
    pub has_one_case: bool,
}

impl Identity {
    pub fn of(checkpoint: &Checkpoint) -> Self {
        let stored = &checkpoint.identity;
        let fingerprint = |key: &str| Fingerprint::from_str_radix(stored.get(key)?, 16).ok();
        Self {
            lines: fingerprint(LINES),
            images: fingerprint(IMAGES),
            starting_model: fingerprint(STARTING_MODEL),
            given_fonts: fingerprint(GIVEN_FONTS),
            fonts_in_use: fingerprint(FONTS_IN_USE),
            settings: stored.get(SETTINGS).cloned().unwrap_or_default(),
            split: match stored.get(SPLIT).map(String::as_str) {
                Some(BY_PAGE) => Split::ByPage,
                Some(_) => Split::ByHash,
                None => Split::ExactShare,
            },
            has_one_case: stored.contains_key(LABELS),
        }
    }

    pub fn store_in(&self, stored: &mut BTreeMap<String, String>) {
        let fingerprints = [
            (LINES, self.lines),
            (IMAGES, self.images),
            (STARTING_MODEL, self.starting_model),
            (GIVEN_FONTS, self.given_fonts),
            (FONTS_IN_USE, self.fonts_in_use),
        ];
        for (key, fingerprint) in fingerprints {
            if let Some(fingerprint) = fingerprint {
                stored.insert(key.into(), format!("{fingerprint:08x}"));
            }
        }
        stored.insert(SETTINGS.into(), self.settings.clone());
        if self.split != Split::ExactShare {
            stored.insert(SPLIT.into(), if self.split == Split::ByPage { BY_PAGE } else { BY_LOT }.into());
        }
        if self.has_one_case {
            stored.insert(LABELS.into(), "in one case".into());
        }
    }
}

pub fn model_fingerprint(model: &Model) -> Result<Fingerprint> {
    Ok(crc32fast::hash(&model.to_traineddata(Precision::Float)?))
}

pub fn given_fonts_fingerprint(config: &TrainConfig) -> Result<Fingerprint> {
    let names: String = config.fonts.given()?.iter().map(Font::name).collect();
    Ok(crc32fast::hash(names.as_bytes()))
}

/// The value of [`Identity::settings`]. Checkpoints hold this text, so its spelling must never change.
pub fn settings(config: &TrainConfig) -> Result<String> {
    fn flag(name: &str, value: Option<impl Debug>) -> Option<String> {
        value.map(|value| format!("--{name} {value:?}"))
    }
    let list_hash = |list: &[String]| match list {
        [] => None,
        _ => Some(crc32fast::hash(list.join("\n").as_bytes())),
    };
    let language = &config.language;
    let lists = language.named_lists()?;
    let flags = [
        flag("rehearsal", config.rehearsal),
        flag("rendered-share", config.rendered_share),
        flag("degrade", config.degrade),
        flag("writing-mode", config.writing_mode),
        flag("min-line-size", config.min_line_size),
        flag("norm-mode", language.norm_mode),
        flag("recoder", language.recoder),
        flag("radical-stroke", language.radical_stroke.as_ref().map(|_| "FILE")),
        flag("tesseract-config", lists.config.as_ref().map(|text| crc32fast::hash(text.as_bytes()))),
        flag("words", list_hash(&lists.words)),
        flag("numbers", list_hash(&lists.numbers)),
        flag("punctuation", list_hash(&lists.punctuation)),
        flag("pattern", list_hash(&config.patterns)),
        flag("keep-line-breaks", config.keep_line_breaks.then_some(true)),
        flag("fallback-font", fallbacks::fingerprint(&config.fonts)?),
        flag("capture", config.capture),
        flag("polarity", config.polarity),
        flag("alphabet", Alphabet::of(config).sorted()),
    ];
    Ok(flags.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use ocrtrain_render::Writing;
    use ocrtrain_text::Units;

    use super::*;
    use ocrtrain_job::language::Recoder;

    #[test]
    fn settings_are_spelled_as_released_checkpoints_hold_them() {
        let mut config = TrainConfig::new("lines", "run");
        config.rehearsal = Some(0.0);
        config.degrade = Some(1.5);
        config.writing_mode = Some(Writing::VerticalUpright);
        config.language.norm_mode = Some(Units::CodePoints);
        config.language.recoder = Some(Recoder::PassThrough);
        assert_eq!(
            settings(&config).unwrap(),
            "--rehearsal 0.0 --degrade 1.5 --writing-mode VerticalUpright --norm-mode CodePoints --recoder PassThrough"
        );
    }
}
