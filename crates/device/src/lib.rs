//! Chooses where to compute. A device that is named never falls back to another, and `auto` always says what it chose
//! and why.
//!
//! [`Device::choose`] turns a [`Request`] into a device, and [`Device::load`] puts a model on it as an
//! [`Engine`](ocrtrain_nn::Engine). Callers never see what kind of device it is. A further kind of GPU needs only a
//! `Backend` in this crate.
//!
//! A GPU's driver may crash or hang, so it is first tried through a [`Probe`]. A program that can be started again
//! should use [`Probe::new`], which runs the driver in a child process that calls [`answer()`]. Any other program can
//! use [`Probe::in_process`], but then a driver that crashes ends that program.
//!
//! Devices compute on the current rayon pool, so call this crate from inside the pool that it should use.

#![warn(missing_docs)]

mod answer;
mod ask;
mod backend;
mod bench;
mod cache;
mod checks;
mod chooser;
mod device;
mod error;
mod gpus;
mod hardware;
mod host;
mod inventory;
mod memory;
mod probe;
mod profile;
mod question;
mod request;
mod start_check;
mod system;
mod task;
mod timing;
mod tuning;

pub use answer::answer;
pub use bench::{BatchTiming, Bench, Measurement};
pub use cache::cache_folder;
pub use chooser::Candidates;
pub use device::Device;
pub use host::Host;
pub use inventory::{BackendReport, CheckReport, DeviceReport, Inventory};
pub use memory::Demand;
pub use probe::Probe;
pub use request::Request;
pub use system::system_fact;
pub use task::{Task, Training, Work};
pub use tuning::{LayerKernel, VariantTiming};
