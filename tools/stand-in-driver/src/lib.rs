//! A stand-in for `libcuda` and `libcublas`, so that tests can run the real host code and the shipped PTX with no GPU.
//! It is never part of the product, and says nothing about speed, the real driver or the real cuBLAS.
//!
//! It is stricter than a GPU. It refuses an access out of bounds, to another device, or to memory that was never
//! written, and two threads that touch one word with no barrier between them. Queued work runs only when something
//! waits for it, so a missing wait gives wrong results here every time.
//!
//! The variable `STAND_IN` holds settings as `name=value,name=value`:
//!
//! | Name | Effect |
//! |---|---|
//! | `gpus`, `version`, `capability`, `memory` | How many GPUs (2); the CUDA version (12040); 61 for 6.1 (86); bytes on each |
//! | `bad_context`, `crash`, `hang` | Opening the GPU with this number fails, aborts or never returns |
//! | `wrong` | The GPU with this number multiplies badly |
//! | `lose_after` | The GPU is lost after this many launches |
//! | `old_for_cublas` | cuBLAS starts, but refuses to multiply |
//! | `ptx` | A file to run in place of the PTX that is given |
//! | `log` | A file that gets a row for each context, allocation, launch, wait and fault |

mod api;
mod execute;
mod machine;
mod memory;
mod ptx;

use std::{fs::File, io::Write, str::FromStr};

/// What a real GPU would get wrong or crash on.
type Fault = String;

fn setting<T: FromStr>(name: &str) -> Option<T> {
    let settings = std::env::var("STAND_IN").ok()?;
    settings.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
}

fn log(event: &str) {
    if let Some(path) = setting::<String>("log") {
        let mut file = File::options().create(true).append(true).open(path).expect("the log can be opened");
        file.write_all(format!("{event}\n").as_bytes()).expect("the log can be written");
    }
}
