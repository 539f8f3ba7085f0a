//! Decides which of a job's fonts take which characters from other fonts.

use std::collections::{BTreeMap, HashSet};

use ocrtrain_render::{Font, FontLibrary, Repertoire};
use ocrtrain_text::script_of;

use crate::error::{Result, fail};
use crate::fonts::{FontConfig, MIN_OWN_SHARE, NO_FALLBACK, names_of};
use crate::notice::{Notice, Notify};
use crate::usage::refuse_if;

const AUTO: &str = "auto";
/// A script that has this share of a text's letters is not there by accident.
const MIN_SCRIPT_SHARE: f64 = 0.05;

/// How a text is set, which says what its fonts must draw.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    /// Each font sets lines from which nothing may be left out.
    WholeLines,
    /// Each font sets the whole text.
    Pages,
    /// Each font sets the words that it can, so a character needs only one font that has it.
    Words,
}

/// Gives each font its fallbacks for a text, and says how much of the text they draw.
pub fn add(
    config: &FontConfig,
    fonts: &mut [Font],
    repertoire: &Repertoire,
    setting: Setting,
    notify: Notify,
) -> Result<()> {
    if config.fallbacks.iter().any(|name| name == NO_FALLBACK) {
        return refuse_if(config.fallbacks.len() > 1, "--fallback-font none cannot be used with another fallback font");
    }
    let is_default = config.fallbacks.is_empty();
    let is_auto = is_default || config.fallbacks.iter().any(|name| name == AUTO);
    let mut library = FontLibrary::new(&config.folders)?;
    let named = named_fonts(config, &mut library)?;

    let coverages: Vec<_> = fonts.iter().map(|font| repertoire.coverage(font)).collect();
    let missing: Vec<HashSet<char>> = coverages.iter().map(|font| font.missing.iter().copied().collect()).collect();
    let is_needed = |character: &char| setting != Setting::Words || missing.iter().all(|own| own.contains(character));

    let mut fallbacks = Vec::new();
    for (font, coverage) in fonts.iter_mut().zip(coverages) {
        let is_wrong_font = is_default && setting != Setting::WholeLines && coverage.share < MIN_OWN_SHARE;
        if coverage.share == 0.0 || is_wrong_font {
            continue;
        }
        let characters = coverage.missing.into_iter().filter(is_needed).collect();
        let others = if is_auto { Some(library.fallbacks()) } else { None };
        let candidates = named.iter().cloned().chain(others.into_iter().flatten());
        fallbacks.extend(repertoire.add_fallbacks(font, characters, candidates));
    }
    if !fallbacks.is_empty() {
        notify(Notice::Fallbacks(fallbacks));
    }
    Ok(())
}

/// Refuses fonts that would leave out a whole script of these letters, unless the user has asked for that.
pub fn check_scripts(
    config: &FontConfig,
    fonts: &[Font],
    repertoire: &Repertoire,
    letters: impl Iterator<Item = char>,
) -> Result<()> {
    let missing_from_each =
        fonts.iter().map(|font| repertoire.coverage(font).missing.into_iter().collect::<HashSet<char>>());
    let missing = missing_from_each.reduce(|all, own| &all & &own).unwrap_or_default();
    if missing.is_empty() || config.fallbacks.iter().any(|name| name == NO_FALLBACK) {
        return Ok(());
    }
    let mut by_script = BTreeMap::<&str, [usize; 2]>::new();
    for letter in letters.filter(|letter| letter.is_alphabetic()) {
        by_script.entry(script_of(letter)).or_default()[usize::from(missing.contains(&letter))] += 1;
    }
    let total: usize = by_script.values().flatten().sum();
    for (script, [drawn, lost]) in by_script {
        if lost > drawn && (drawn + lost) as f64 >= MIN_SCRIPT_SHARE * total as f64 {
            let is_cjk = matches!(script, "Han" | "Hangul" | "Hiragana" | "Katakana" | "Bopomofo");
            let package = if is_cjk { "fonts-noto-cjk" } else { "fonts-noto-core" };
            fail!(
                "the fonts cannot draw its {script} letters; install some that can (the package {package} on Debian and \
                 Ubuntu), name one with --font (`ocrtrain fonts --text` ranks them), or give --fallback-font none to \
                 leave those words out"
            );
        }
    }
    Ok(())
}

/// A hash of the fallback fonts that are asked for, if any are. It does not depend on their folders.
pub fn fingerprint(config: &FontConfig) -> Result<Option<u32>> {
    if config.fallbacks.is_empty() {
        return Ok(None);
    }
    let mut names = names_of(&named_fonts(config, &mut FontLibrary::new(&config.folders)?)?);
    names.extend(config.fallbacks.iter().filter(|name| is_keyword(name)).cloned());
    Ok(Some(crc32fast::hash(names.join("\n").as_bytes())))
}

fn is_keyword(name: &str) -> bool {
    name == AUTO || name == NO_FALLBACK
}

fn named_fonts(config: &FontConfig, library: &mut FontLibrary) -> Result<Vec<Font>> {
    let names: Vec<String> = config.fallbacks.iter().filter(|name| !is_keyword(name)).cloned().collect();
    Ok(if names.is_empty() { Vec::new() } else { library.select(&names)? })
}
