//! `ocrtrain render`. Its flags are those of `text2image` too, so `ocrtrain-compat` defines them.

use anyhow::Result;

use crate::cli::shared_flags::RenderFlags;
use crate::cli::terminal;

pub fn run(flags: &RenderFlags) -> Result<()> {
    for flag in flags.inert_flags() {
        terminal::notice(flag);
    }
    crate::render(&flags.config(), terminal::notice)?;
    Ok(())
}
