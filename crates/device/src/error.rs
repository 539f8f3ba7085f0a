//! This crate's errors, all of which are messages for the user.

use ocrtrain_nn::Error;

pub(crate) fn device_error(message: impl Into<String>) -> Error {
    Error::Device(message.into())
}

/// Whether an error says only that a device could not be tried just now. Such a result must not be remembered.
pub(crate) fn is_passing(error: &Error) -> bool {
    matches!(error, Error::OutOfMemory(_) | Error::Killed(_))
}
