//! `ocrtrain render`. Its flags are those of `text2image` too, so `ocrtrain-compat` defines them.

use anyhow::Result;
use ocrtrain_compat::flags::RenderFlags;

use crate::terminal;

pub fn run(flags: &RenderFlags) -> Result<()> {
    for flag in flags.inert_flags() {
        terminal::message(flag);
    }
    ocrtrain::render(&flags.config(), terminal::notice)?;
    Ok(())
}
