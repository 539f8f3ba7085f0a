//! The kinds of GPU driver. Code outside this folder never names a particular one.

mod cuda;
mod interface;
mod kind;
mod opencl;
mod setup;

pub(crate) use interface::{Card, Listing, Opened};
pub(crate) use kind::Kind;
pub(crate) use setup::{MatmulRoute, Setup};
