//! Builds the argument lists of kernels.

use crate::driver::{Argument, Driver, Value, View};
use crate::matrix::Matrix;

/// What can be passed to a kernel.
pub(crate) trait IntoArgument<'a, D: Driver> {
    fn into_argument(self) -> Argument<'a, D>;
}

impl<'a, D: Driver> IntoArgument<'a, D> for &'a Matrix<D> {
    fn into_argument(self) -> Argument<'a, D> {
        Argument::Buffer(self.buffer())
    }
}

/// A view is passed as its whole buffer. The kernel takes the start and the pitch as further arguments.
impl<'a, D: Driver> IntoArgument<'a, D> for View<'a, D> {
    fn into_argument(self) -> Argument<'a, D> {
        Argument::Buffer(self.buffer)
    }
}

impl<'a, D: Driver, T: Into<Value>> IntoArgument<'a, D> for T {
    fn into_argument(self) -> Argument<'a, D> {
        Argument::Value(self.into())
    }
}

/// The arguments of a kernel, in the order of its parameters.
macro_rules! arguments {
    ($($value:expr),* $(,)?) => { [$($crate::arguments::IntoArgument::into_argument($value)),*] };
}

/// A structure that a kernel takes by value, in the order of its fields.
macro_rules! structure {
    ($($value:expr),* $(,)?) => { $crate::driver::Value::of(&[$($crate::driver::Value::from($value)),*]) };
}
pub(crate) use {arguments, structure};
