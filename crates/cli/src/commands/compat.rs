//! `ocrtrain compat`, and the links that bear the names of Tesseract's programs.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use ocrtrain::StopHandle;
use ocrtrain_compat::{Console, Error, Tool, make_links};
use ocrtrain_report::text::shell_quoted;
use same_file::Handle;

use crate::interrupt;
use crate::program::own_program;
use crate::terminal;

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
        let Some(folder) = self.link else { return run_tool(self.tool.context("name a tool")?, &[]) };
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

pub fn run_tool(tool: Tool, arguments: &[OsString]) -> Result<()> {
    match tool.run(arguments, Arc::new(ThisProcess)) {
        Ok(()) => Ok(()),
        Err(Error::Flags(error)) => error.exit(),
        Err(Error::Interrupted) => Err(interrupt::interrupted().into()),
        Err(Error::Job(error)) => Err(error.into()),
    }
}

struct ThisProcess;

impl Console for ThisProcess {
    fn message(&self, line: &str) {
        terminal::message(line);
    }

    fn result(&self, line: &str) {
        terminal::result(line);
    }

    fn has_one_stream(&self) -> bool {
        Handle::stdout().ok() == Handle::stderr().ok()
    }

    fn catch_interruption(&self, handle: &StopHandle) -> io::Result<()> {
        interrupt::catch(handle);
        Ok(())
    }

    fn probe_program(&self) -> Option<PathBuf> {
        Some(own_program())
    }
}
