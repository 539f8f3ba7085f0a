//! The mistakes that the stand-in finds.

/// A description of something that a real GPU would get wrong or crash on.
pub type Fault = String;

pub fn require(condition: bool, fault: &str) -> Result<(), Fault> {
    if condition { Ok(()) } else { Err(fault.into()) }
}
