//! What a checkpoint remembers of how its run was started, so that a resumed run can be shown to be the same one.

use std::collections::BTreeMap;

use ocrtrain_job::Result;
use ocrtrain_model::{Model, Precision};
use ocrtrain_render::Font;
use ocrtrain_train::Checkpoint;
use serde_json::json;

use crate::config::TrainConfig;
use crate::shaping_settings::ShapingSettings;

/// The keys of [`Checkpoint::identity`]. They and their values are part of the checkpoint's format.
const LINES: &str = "lines";
const IMAGES: &str = "images";
const STARTING_MODEL: &str = "from";
const SETTINGS: &str = "shaping settings";
/// Checkpoints up to version 3 have this in place of [`SETTINGS`].
const SETTINGS_AS_TEXT: &str = "settings";
const GIVEN_FONTS: &str = "fonts";
const FONTS_IN_USE: &str = "fonts in use";
const SPLIT: &str = "split";
const BY_LOT: &str = "by lot";
const BY_PAGE: &str = "by lot, with drafted pages whole";
const LABELS: &str = "labels";
const CLUTTER: &str = "clutter";
const TEXT: &str = "text";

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
    pub settings: ShapingSettings,
    pub split: Split,
    /// Whether the transcriptions were found to have one letter case where the images have both.
    pub has_one_case: bool,
    /// Whether words are added to the text, to make its alphabet whole.
    pub completes_text: bool,
    /// Whether rendered photographs have clutter around their text.
    pub has_clutter: bool,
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
            settings: match stored.get(SETTINGS) {
                Some(json) => serde_json::from_str(json).unwrap_or_default(),
                None => ShapingSettings::from_version_3(stored.get(SETTINGS_AS_TEXT).map_or("", String::as_str)),
            },
            split: match stored.get(SPLIT).map(String::as_str) {
                Some(BY_PAGE) => Split::ByPage,
                Some(_) => Split::ByHash,
                None => Split::ExactShare,
            },
            has_one_case: stored.contains_key(LABELS),
            completes_text: stored.contains_key(TEXT),
            has_clutter: stored.contains_key(CLUTTER),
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
        stored.remove(SETTINGS_AS_TEXT);
        stored.insert(SETTINGS.into(), json!(self.settings).to_string());
        if self.split != Split::ExactShare {
            stored.insert(SPLIT.into(), if self.split == Split::ByPage { BY_PAGE } else { BY_LOT }.into());
        }
        if self.has_one_case {
            stored.insert(LABELS.into(), "in one case".into());
        }
        if self.has_clutter {
            stored.insert(CLUTTER.into(), "drawn".into());
        }
        if self.completes_text {
            stored.insert(TEXT.into(), "completed".into());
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
