//! A line of a photograph, as labels for text detection give it.

use ocrtrain_files::Problem;
use ocrtrain_layout::Point;

/// A line of a photograph. Four corners run clockwise from the top of its beginning.
pub(crate) struct LabelledBox {
    pub corners: Vec<Point>,
    pub text: String,
}

/// A box, or what is wrong with its row. Boxes are numbered from 1.
pub(crate) type Numbered = (u32, Result<LabelledBox, Problem>);
