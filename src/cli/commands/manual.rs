//! `ocrtrain completions` and `ocrtrain man`, both made from the flags' own help.

use std::path::PathBuf;

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;
use ocrtrain_job::output;

use crate::cli::terminal;

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

/// Print the man page, or write one for each command
#[derive(clap::Args)]
pub struct Pages {
    /// Write ocrtrain.1, ocrtrain-train.1 and the rest into this folder
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Completions {
    pub fn run(self, mut program: Command) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "ocrtrain", &mut script);
        terminal::verbatim(&script);
        Ok(())
    }
}

impl Pages {
    pub fn run(self, program: Command) -> Result<()> {
        let mut program = program.disable_help_subcommand(true);
        program.build();
        let Some(folder) = self.output else {
            let mut page = Vec::new();
            Man::new(program).render(&mut page)?;
            terminal::verbatim(&page);
            return Ok(());
        };
        let writer = output::writer("man", terminal::notice);
        for command in program.get_subcommands().filter(|command| !command.is_hide_set()).chain([&program]) {
            let page = Man::new(command.clone());
            writer.write_with(&folder.join(page.get_filename()), |file| Ok(page.render(file)?))?;
        }
        terminal::result(format_args!("wrote the man pages into {}", folder.display()));
        Ok(())
    }
}
