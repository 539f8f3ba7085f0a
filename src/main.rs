//! The `ocrtrain` program.

#![expect(clippy::disallowed_methods, reason = "this is the program, so it may look for its own file")]

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    ocrtrain::cli::set_program(env::current_exe().unwrap_or_else(|_| "ocrtrain".into()));
    ocrtrain::cli::main(env::args_os().collect()).into()
}
