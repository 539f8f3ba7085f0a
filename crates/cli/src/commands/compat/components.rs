//! `combine_tessdata`

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ocrtrain_data::read_bytes;
use ocrtrain_model::{Container, NetworkFile, Precision};
use same_file::Handle;

use super::networks;
use crate::commands::Usage;
use crate::{models, output, report};

const NAME: &str = "combine_tessdata";
const USAGE: &str = "usage: combine_tessdata PREFIX (join) | -u FILE PREFIX (unpack) | -e FILE PART... (extract) | \
                     -o FILE PART... (overwrite) | -d FILE (list parts) | -l FILE (show network) | -c FILE (make int8)";

pub fn run(arguments: &[OsString]) -> Result<()> {
    let paths: Vec<&Path> = arguments.iter().map(Path::new).collect();
    let Some((first, rest)) = paths.split_first() else { bail!(Usage(USAGE)) };
    match (first.to_str().unwrap_or_default(), rest) {
        ("-h" | "--help", _) => report::result(USAGE),
        (prefix, []) if !prefix.starts_with('-') => join(first),
        ("-u", [file, prefix]) => {
            let container = networks::container(file)?;
            extract(
                &container,
                file,
                &container.parts().map(|(_, suffix, _)| with_suffix(prefix, suffix)).collect::<Vec<_>>(),
            )
        }
        ("-e", [file, parts @ ..]) if !parts.is_empty() => extract(&networks::container(file)?, file, parts),
        ("-o", [file, parts @ ..]) if !parts.is_empty() => {
            let _lock = output::writer(NAME).lock(file)?;
            save(networks::container(file)?, parts, file)
        }
        ("-c", [file]) => make_int8(file),
        (mode @ ("-d" | "-l" | "-dl" | "-ld"), [file]) => {
            let container = networks::container(file)?;
            mode[1..].chars().try_for_each(|what| if what == 'd' { list(&container) } else { show_network(&container) })
        }
        _ => bail!(Usage(USAGE)),
    }
}

/// A prefix may end in a dot or not.
fn with_suffix(prefix: &Path, suffix: &str) -> PathBuf {
    let mut path = prefix.as_os_str().to_owned();
    path.extend([if path.as_encoded_bytes().ends_with(b".") { "" } else { "." }, suffix].map(OsString::from));
    path.into()
}

fn suffix_of(part: &Path) -> &str {
    part.to_str().and_then(|name| name.rsplit('.').next()).unwrap_or_default()
}

fn join(prefix: &Path) -> Result<()> {
    let parts: Vec<PathBuf> =
        Container::SUFFIXES.iter().map(|suffix| with_suffix(prefix, suffix)).filter(|path| path.exists()).collect();
    let has = |suffix: &str| parts.iter().any(|part| suffix_of(part) == suffix);
    ensure!(
        has("lstm") || has("unicharset") && has("inttemp"),
        "{}: no such file, and a model needs it",
        with_suffix(prefix, "lstm").display()
    );
    save(Container::default(), &parts, &with_suffix(prefix, "traineddata"))
}

fn save(mut container: Container, parts: &[impl AsRef<Path>], file: &Path) -> Result<()> {
    for part in parts.iter().map(AsRef::as_ref) {
        container.replace(suffix_of(part), read_bytes(part)?).with_context(|| part.display().to_string())?;
    }
    output::writer(NAME).reading(parts).write_bytes(file, &container.to_bytes())?;
    report::result(format_args!("Output {} created successfully.", file.display()))
}

/// The float weights cannot be had back, so the file is kept whoever made it.
fn make_int8(file: &Path) -> Result<()> {
    let writer = output::writer(NAME);
    let _lock = writer.lock(file)?;
    let int8 = models::load(file)?.to_traineddata(Precision::Int8)?;
    writer.disown(file);
    Ok(writer.write_bytes(file, &int8)?)
}

fn extract(container: &Container, file: &Path, parts: &[impl AsRef<Path>]) -> Result<()> {
    let writer = output::writer(NAME).reading([file]);
    for part in parts.iter().map(AsRef::as_ref) {
        let found = container.parts().find(|(_, suffix, _)| *suffix == suffix_of(part));
        let (.., bytes) = found
            .with_context(|| format!("{} has no {:?} component; -d lists them", file.display(), suffix_of(part)))?;
        writer.write_bytes(part, bytes)?;
        report::result(format_args!("Wrote {}", part.display()))?;
    }
    Ok(())
}

fn list(container: &Container) -> Result<()> {
    let version =
        container.parts().find(|(_, suffix, _)| *suffix == "version").map(|(.., bytes)| String::from_utf8_lossy(bytes));
    list_row(format!("Version:{}", version.unwrap_or("Pre-4.0.0".into())))?;
    let mut offset = container.to_bytes().len() - container.parts().map(|(.., bytes)| bytes.len()).sum::<usize>();
    for (slot, suffix, bytes) in container.parts() {
        // Tesseract's table of offsets counts from 4 bytes in.
        list_row(format!("{slot}:{suffix}:size={}, offset={}", bytes.len(), offset - 4))?;
        offset += bytes.len();
    }
    Ok(())
}

/// Tesseract lists on standard output since 5.3.4, and on standard error before. Scripts read either, so where the two
/// streams go to different places, both get the row.
fn list_row(row: String) -> Result<()> {
    if Handle::stdout().ok() != Handle::stderr().ok() {
        report::message(&row);
    }
    report::result(row)
}

fn show_network(container: &Container) -> Result<()> {
    let Some(network) = container.network() else {
        report::message("note: it has no LSTM network");
        return Ok(());
    };
    let NetworkFile { spec, precision, iterations, classes, .. } = NetworkFile::from_bytes(network)?;
    let network = spec.to_string().replace(' ', "").replace('#', &classes.to_string());
    report::result(format_args!(
        "LSTM: network={network}, int_mode={}, iteration={iterations}",
        u8::from(precision == Precision::Int8)
    ))
}
