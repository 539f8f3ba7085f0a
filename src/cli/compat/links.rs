//! Links that have the tools' names, so that scripts which call the tools get ours.

use std::fs;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use ocrtrain_job::{About, Result, fail};

use super::tool::Tool;

#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;

/// Makes a link to `program` in `folder` for each tool, and returns them. It renews our own links, and replaces nothing
/// else.
pub fn make_links(folder: &Path, program: &Path) -> Result<Vec<PathBuf>> {
    let path = |tool: &Tool| folder.join(tool.name() + std::env::consts::EXE_SUFFIX);
    let links: Vec<PathBuf> = Tool::value_variants().iter().map(path).collect();
    for link in &links {
        let exists = link.symlink_metadata().is_ok();
        let is_ours = link.read_link().is_ok_and(|target| target.file_name() == program.file_name());
        if exists && !is_ours {
            fail!("{} exists and is not a link to ocrtrain; remove it, or choose another folder", link.display());
        }
    }

    fs::create_dir_all(folder).about(format_args!("cannot make {}", folder.display()))?;
    for link in &links {
        let failure = format!("cannot make {}", link.display());
        if link.is_symlink() {
            fs::remove_file(link).about(&failure)?;
        }
        symlink(program, link).about(&failure)?;
    }
    Ok(links)
}
