//! A stand-in for `libcuda` and `libcublas`, so that tests can run the real host code and the shipped PTX with no GPU.
//! It is never part of the product, and says nothing about speed, the real driver or the real cuBLAS.
//!
//! It is stricter than a GPU. It refuses an access out of bounds, to another device, or to memory that was never
//! written, and two threads that touch one word with no barrier between them. Queued work runs only when something
//! waits for it, so a missing wait gives wrong results here every time. Its approximate instructions are as far off as
//! NVIDIA allows.
//!
//! The variable `STAND_IN` holds settings as `name=value,name=value`:
//!
//! | Name | Effect |
//! |---|---|
//! | `gpus`, `version`, `capability`, `multiprocessors` | How many GPUs (2); the CUDA version (12040); 61 for 6.1 (86); how many each has (132) |
//! | `shared` | Bytes of shared memory on each multiprocessor, which limit the blocks that run at once |
//! | `memory` | Bytes on each. As on Windows, allocations beyond that are granted, and the log calls them a spill |
//! | `granted` | Allocations beyond this many bytes fail, whatever is said to be free |
//! | `bad_context`, `crash`, `hang` | Opening the GPU with this number fails, aborts or never returns |
//! | `bad_compiler` | Compiling the PTX fails, with a log |
//! | `wrong` | The GPU with this number multiplies badly |
//! | `wrong_beyond` | Launches of more than this many blocks multiply very badly |
//! | `wrong_in`, `crash_in`, `killed_in`, `slow` | Kernels whose names start so multiply badly, abort, get SIGKILL, or seem to take very long |
//! | `lose_after` | The GPU is lost after this many launches |
//! | `cublas` | Its products are `refused`, `crash`, `hang`, or are wrong `when_large` or `when_transposed` |
//! | `ptx` | A file to run in place of the PTX that is given |
//! | `log` | A file that gets a row for each context, allocation, launch, wait and fault, and for what each kernel did |

mod api;
mod approximate;
mod calls;
mod cublas;
mod execute;
mod fault;
mod instruction;
mod launches;
mod machine;
mod memory;
mod ptx;
mod settings;
mod warp;
