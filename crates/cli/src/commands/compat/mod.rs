//! `ocrtrain compat`: Tesseract's training programs, with their own flags and file names, over our own code.

mod alphabets;
mod components;
mod flags;
mod log;
mod lstmeval;
mod lstmtraining;
mod networks;
mod text2image;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::report;
pub(super) use flags::no_effect;

/// Stand in for Tesseract's training programs, with their own flags
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action").required(true).args(["tool", "link"]))]
#[command(after_help = "`ocrtrain compat TOOL --help` lists a tool's flags. OCRTRAIN_DEVICE chooses the device.")]
pub struct Arguments {
    /// Make links with the tools' names in this folder, to put first on PATH
    #[arg(long, value_name = "DIR")]
    link: Option<PathBuf>,
    /// The program to stand in for, followed by its arguments
    tool: Option<Tool>,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Tool {
    #[value(name = "text2image")]
    Text2image,
    UnicharsetExtractor,
    SetUnicharsetProperties,
    MergeUnicharsets,
    CombineLangModel,
    CombineTessdata,
    Lstmtraining,
    Lstmeval,
}

impl Tool {
    /// The tool that a command line calls, through a link or as `ocrtrain compat TOOL`, and the arguments after it.
    pub fn called(line: &[OsString]) -> Option<(Self, &[OsString])> {
        let named = |name: &OsStr| Self::from_str(name.to_str()?, false).ok();
        match line {
            [_, compat, tool, rest @ ..] if compat == "compat" => Some((named(tool)?, rest)),
            // Where a program cannot see through the link that started it, it starts its GPU probes through that link.
            [_, probe, _] if probe == "probe" => None,
            [program, rest @ ..] => Some((named(Path::new(program).file_stem()?)?, rest)),
            [] => None,
        }
    }

    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    pub fn run(self, arguments: &[OsString]) -> Result<()> {
        let name = self.name();
        if matches!(arguments, [only] if only == "-v" || only == "--version") {
            return report::result(format_args!("{name} (ocrtrain {})", env!("CARGO_PKG_VERSION")));
        }
        match self {
            Self::Text2image => text2image::run(arguments),
            Self::UnicharsetExtractor => flags::parse::<alphabets::Extractor>(&name, arguments, &[])?.run(),
            Self::SetUnicharsetProperties => flags::parse::<alphabets::Properties>(&name, arguments, &[])?.run(),
            Self::MergeUnicharsets => flags::parse::<alphabets::Merge>(&name, arguments, &[])?.run(),
            Self::CombineLangModel => flags::parse::<alphabets::Combine>(&name, arguments, &[])?.run(),
            Self::CombineTessdata => components::run(arguments),
            Self::Lstmtraining => flags::parse::<lstmtraining::Arguments>(&name, arguments, lstmtraining::INERT)?.run(),
            Self::Lstmeval => flags::parse::<lstmeval::Arguments>(&name, arguments, lstmeval::INERT)?.run(),
        }
    }
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        match (self.link, self.tool) {
            (Some(folder), _) => link(&folder),
            (None, tool) => tool.context("name a tool")?.run(&[]),
        }
    }
}

/// Renews our own links, and replaces nothing else.
fn link(folder: &Path) -> Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;

    let program = std::env::current_exe().context("cannot find this program's own file")?;
    let path = |tool: &Tool| folder.join(tool.name() + std::env::consts::EXE_SUFFIX);
    let links: Vec<PathBuf> = Tool::value_variants().iter().map(path).collect();
    for link in links.iter().filter(|link| link.symlink_metadata().is_ok()) {
        let is_ours = link.read_link().is_ok_and(|target| target.file_name() == program.file_name());
        ensure!(
            is_ours,
            "{} exists and is not a link to ocrtrain; remove it, or choose another folder",
            link.display()
        );
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for link in &links {
        let cleared = if link.is_symlink() { fs::remove_file(link) } else { Ok(()) };
        cleared.and_then(|()| symlink(&program, link)).with_context(|| format!("cannot make {}", link.display()))?;
    }
    let folder = report::quoted(std::path::absolute(folder)?);
    report::result(format_args!("linked {} programs; to use them: export PATH={folder}:\"$PATH\"", links.len()))
}
