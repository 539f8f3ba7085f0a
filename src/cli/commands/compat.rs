//! `ocrtrain compat`, and the links that bear the names of Tesseract's programs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ocrtrain_job::phrases::shell_quoted;

use crate::cli::compat::{Tool, make_links};
use crate::cli::program::own_program;
use crate::cli::terminal;

/// Stand in for Tesseract's training programs, with their own flags
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action").required(true).args(["tool", "link"]))]
#[command(after_help = "`ocrtrain compat TOOL --help` lists a tool's flags. OCRTRAIN_DEVICE chooses the device.")]
pub struct Arguments {
    /// Make links with the tools' names in this folder, which you then put first on PATH
    #[arg(long, value_name = "DIR")]
    link: Option<PathBuf>,
    /// The program to stand in for, followed by its arguments
    tool: Option<Tool>,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let Some(folder) = self.link else { return self.tool.context("name a tool")?.run(&[]) };
        let program = own_program().canonicalize().context("cannot find this program's own file")?;
        let links = make_links(&folder, &program)?.len();
        let folder = shell_quoted(std::path::absolute(folder)?);
        terminal::result(format_args!("linked {links} programs; to use them: export PATH={folder}:\"$PATH\""));
        Ok(())
    }
}

/// The tool that a command line calls, through a link or as `ocrtrain compat TOOL`, and the arguments after it.
pub fn called_tool(command_line: &[OsString]) -> Option<(Tool, &[OsString])> {
    match command_line {
        [_, compat, tool, rest @ ..] if compat == "compat" => Some((Tool::named(tool)?, rest)),
        // Where a program cannot see through the link that started it, it starts its GPU probes through that link.
        [_, probe, _] if probe == "probe" => None,
        [program, rest @ ..] => Some((Tool::named(Path::new(program).file_stem()?)?, rest)),
        [] => None,
    }
}
