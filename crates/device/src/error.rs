//! This crate's errors, all of which are messages for the user.

use ocrtrain_nn::Error;

pub(crate) fn device_error(message: impl Into<String>) -> Error {
    Error::Device(message.into())
}
