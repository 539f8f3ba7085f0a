//! The LSTM layer on a GPU.
//!
//! The products with the inputs, and the gradients of all weights, are whole-line matrix products. Only the recurrence
//! goes step by step, in one of several [variants](crate::variant::Variant).

mod launch;
mod plan;
mod trial;
