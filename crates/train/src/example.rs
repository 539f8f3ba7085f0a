//! One line in the form in which a network learns from it.

use ocrtrain_files::{Kind, Problem};
use ocrtrain_image::{Image, Scaled};
use ocrtrain_model::Spec;
use ocrtrain_text::{Codec, describe, steps_needed};

/// A line that is ready to be augmented and trained on.
#[derive(Clone, Debug)]
pub struct Example {
    /// The image, at the network's height.
    pub image: Scaled,
    /// The codes of its text.
    pub labels: Vec<u32>,
}

impl Example {
    /// Scales an image to `height`, and encodes its text, which must be in visual order.
    pub fn new(image: &Image, text: &str, height: usize, codec: &Codec) -> Result<Self, Problem> {
        Ok(Self { image: Scaled::new(image, height)?, labels: encode(codec, text)? })
    }
}

/// Checks that a network can learn from an image of this width and height with this text, which must be in visual
/// order.
///
/// Pass no `codec` if the alphabet has not been chosen yet. Each character is then taken to have one code.
pub fn check_fit(size: (usize, usize), text: &str, spec: &Spec, codec: Option<&Codec>) -> Result<(), Problem> {
    let labels = match codec {
        Some(codec) => encode(codec, text)?,
        None => text.chars().map(u32::from).collect(),
    };
    let needed = steps_needed(&labels);
    let steps = spec.steps(Scaled::width_of(size, spec.height())?);
    if needed == 0 {
        return Err(Kind::Empty.problem("the model's alphabet drops all of its text", "remove the line"));
    }
    if needed <= steps {
        return Ok(());
    }

    let (width, height) = size;
    let cause =
        format!("the {width} x {height} image is too narrow for its text: it needs {needed} steps, has {steps}");
    if height > width * 3 / 2 {
        Err(Kind::Vertical.problem(cause, "it looks vertical, so add --vertical, or rotate it to lie flat"))
    } else {
        Err(Kind::TooNarrow.problem(cause, "check that the text belongs to this image"))
    }
}

fn encode(codec: &Codec, text: &str) -> Result<Vec<u32>, Problem> {
    codec.encode(text).map_err(|character| {
        Kind::NotInAlphabet.problem(
            format!("{} is not in the model's alphabet", describe(character)),
            "change the text, or start a new run from this one with --from",
        )
    })
}
