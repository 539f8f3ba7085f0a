//! `combine_tessdata`

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ocrtrain_files::read_bytes;
use ocrtrain_job::{About, Error, Result, fail, models};
use ocrtrain_model::{Container, NetworkFile, Precision};

use super::networks;
use crate::cli::terminal;

const NAME: &str = "combine_tessdata";
const USAGE: &str = "usage: combine_tessdata PREFIX (join) | -u FILE PREFIX (unpack) | -e FILE PART... (extract) | \
                     -o FILE PART... (overwrite) | -d FILE (list parts) | -l FILE (show network) | -c FILE (make int8)";

pub fn run(arguments: &[OsString]) -> Result<()> {
    let words: Vec<PathBuf> = arguments.iter().map(PathBuf::from).collect();
    let Some((first, rest)) = words.split_first() else { return Err(Error::Usage(USAGE.into())) };
    match (first.to_str().unwrap_or_default(), rest) {
        ("-h" | "--help", _) => terminal::result(USAGE),
        (prefix, []) if !prefix.starts_with('-') => join(first)?,
        ("-u", [file, prefix]) => {
            let container = networks::container(file)?;
            let parts: Vec<_> = container.parts().map(|(_, suffix, _)| with_suffix(prefix, suffix)).collect();
            extract(&container, file, &parts)?;
        }
        ("-e", [file, parts @ ..]) if !parts.is_empty() => extract(&networks::container(file)?, file, parts)?,
        ("-o", [file, parts @ ..]) if !parts.is_empty() => {
            let _lock = terminal::writer(NAME).lock(file)?;
            save(networks::container(file)?, parts, file)?;
        }
        ("-c", [file]) => make_int8(file)?,
        (mode @ ("-d" | "-l" | "-dl" | "-ld"), [file]) => {
            let container = networks::container(file)?;
            for letter in mode[1..].chars() {
                match letter {
                    'd' => list(&container),
                    _ => show_network(&container)?,
                }
            }
        }
        _ => return Err(Error::Usage(USAGE.into())),
    }
    Ok(())
}

/// A prefix may end in a dot or not.
fn with_suffix(prefix: &Path, suffix: &str) -> PathBuf {
    let mut path = prefix.as_os_str().to_owned();
    if !path.as_encoded_bytes().ends_with(b".") {
        path.push(".");
    }
    path.push(suffix);
    path.into()
}

fn suffix_of(part: &Path) -> &str {
    part.to_str().and_then(|name| name.rsplit('.').next()).unwrap_or_default()
}

fn component<'a>(container: &'a Container, suffix: &str) -> Option<&'a [u8]> {
    container.parts().find(|&(_, own_suffix, _)| own_suffix == suffix).map(|(_, _, bytes)| bytes)
}

fn join(prefix: &Path) -> Result<()> {
    let all_parts = Container::SUFFIXES.iter().map(|suffix| with_suffix(prefix, suffix));
    let parts: Vec<PathBuf> = all_parts.filter(|path| path.exists()).collect();
    let has = |suffix: &str| parts.iter().any(|part| suffix_of(part) == suffix);
    let is_legacy_model = has("unicharset") && has("inttemp");
    if !has("lstm") && !is_legacy_model {
        fail!("{}: no such file, and a model needs it", with_suffix(prefix, "lstm").display());
    }
    save(Container::default(), &parts, &with_suffix(prefix, "traineddata"))
}

/// Puts the parts into the container, and writes it.
fn save(mut container: Container, parts: &[PathBuf], file: &Path) -> Result<()> {
    for part in parts {
        container.replace(suffix_of(part), read_bytes(part)?).about(part.display())?;
    }
    terminal::writer(NAME).reading(parts).write_bytes(file, &container.to_bytes())?;
    terminal::result(format_args!("Output {} created successfully.", file.display()));
    Ok(())
}

/// The float weights cannot be had back, so the old file is kept, whoever made it.
fn make_int8(file: &Path) -> Result<()> {
    let writer = terminal::writer(NAME);
    let _lock = writer.lock(file)?;
    let int8 = models::load(file, &mut terminal::notice)?.to_traineddata(Precision::Int8)?;
    writer.disown(file);
    Ok(writer.write_bytes(file, &int8)?)
}

fn extract(container: &Container, file: &Path, parts: &[PathBuf]) -> Result<()> {
    let writer = terminal::writer(NAME).reading([file]);
    for part in parts {
        let Some(bytes) = component(container, suffix_of(part)) else {
            fail!("{} has no {:?} component; -d lists them", file.display(), suffix_of(part));
        };
        writer.write_bytes(part, bytes)?;
        terminal::result(format_args!("Wrote {}", part.display()));
    }
    Ok(())
}

/// Tesseract lists on standard output since 5.3.4, and on standard error before. Scripts read either, so where the two
/// streams go to different places, both get the list.
fn list(container: &Container) {
    let show = |line: String| {
        if !terminal::has_one_stream() {
            terminal::message(&line);
        }
        terminal::result(line);
    };
    let version = component(container, "version").map_or("Pre-4.0.0".into(), String::from_utf8_lossy);
    show(format!("Version:{version}"));

    let bytes_in_parts: usize = container.parts().map(|(_, _, bytes)| bytes.len()).sum();
    // Tesseract counts its offsets from 4 bytes into the file.
    let mut offset = container.to_bytes().len() - bytes_in_parts - 4;
    for (slot, suffix, bytes) in container.parts() {
        show(format!("{slot}:{suffix}:size={}, offset={offset}", bytes.len()));
        offset += bytes.len();
    }
}

fn show_network(container: &Container) -> Result<()> {
    let Some(bytes) = container.network() else {
        terminal::message("note: it has no LSTM network");
        return Ok(());
    };
    let file = NetworkFile::from_bytes(bytes)?;
    let network = file.spec().to_string().replace(' ', "").replace('#', &file.classes().to_string());
    let int_mode = u8::from(file.precision() == Precision::Int8);
    terminal::result(format_args!("LSTM: network={network}, int_mode={int_mode}, iteration={}", file.iterations));
    Ok(())
}
