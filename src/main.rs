//! The `ocrtrain` program.

#![expect(clippy::disallowed_methods, reason = "this is the program, so it may look for its own file")]

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    let file = env::current_exe().unwrap_or_else(|_| "ocrtrain".into());
    ocrtrain::cli::main(file, env::args_os().collect()).into()
}
