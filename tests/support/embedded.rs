//! Runs a test's body in a process of its own, as another program that embeds the library would be.
#![expect(clippy::disallowed_methods, reason = "a test plays the part of that program")]

use std::io::Write;
use std::process::Command;

use crate::support::finish;

const CHILD_VARIABLE: &str = "OCRTRAIN_TEST_EMBEDDED";
const BEFORE: &str = "<before the library>";
const AFTER: &str = "<after the library>";

/// Checks that `body` prints nothing and leaves rayon's global pool unbuilt.
///
/// The calling test is run again in a child process, which gets the folder and the environment of the command that
/// `set_up` returns. What else `set_up` returns is kept until the child has ended.
pub fn run_silently<T>(set_up: impl FnOnce() -> (T, Command), body: impl FnOnce()) {
    if std::env::var_os(CHILD_VARIABLE).is_some() {
        mark(BEFORE);
        body();
        mark(AFTER);
        rayon::ThreadPoolBuilder::new().build_global().expect("the library has built rayon's global pool");
        return;
    }

    let (_kept, template) = set_up();
    let test = std::thread::current().name().unwrap().to_owned();
    let mut child = Command::new(std::env::current_exe().unwrap());
    // With one test at a time, the harness prints nothing while the body runs, however long that takes.
    child.args(["--exact", &test, "--nocapture", "--test-threads=1"]);
    child.current_dir(template.get_current_dir().unwrap()).env(CHILD_VARIABLE, "1");
    for (name, value) in template.get_envs() {
        match value {
            Some(value) => child.env(name, value),
            None => child.env_remove(name),
        };
    }
    let nothing_between = format!("{BEFORE}{AFTER}");
    finish(&mut child).ok().prints(&nothing_between).says(&nothing_between);
}

fn mark(text: &str) {
    print!("{text}");
    std::io::stdout().flush().unwrap();
    eprint!("{text}");
}
