//! VGSL, Tesseract's notation for networks. Sizes are written with y first.

use std::{fmt, str::FromStr};

use crate::error::Error;
use crate::layer::{ACTIVATION_LETTERS, AXIS_LETTERS, DIRECTION_LETTERS, Layer, Size};
use crate::spec::{Output, Spec};

const LAYER_FORMS: &str = "C(t|s|r|p|l)<y>,<x>,<n>, Mp<y>,<x>, S<y>,<x>, L(f|r|b)x<n> and L(f|r|b)y[s]<n>";

impl Default for Spec {
    /// Returns tesstrain's network, which is also that of the stock `eng`.
    fn default() -> Self {
        "[1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c#]".parse().expect("the default network is valid")
    }
}

impl Spec {
    /// Returns the first `kept` layers of this network, followed by the layers of `top`.
    ///
    /// `top` is VGSL without an input, such as `[Lfx256 O1c#]`.
    pub fn with_top(&self, kept: usize, top: &str) -> Result<Self, Error> {
        let Some(bottom) = self.layers().get(..kept) else {
            return Err(Error::Network(format!("{self} has only {} layers to keep", self.layers().len())));
        };
        let starts_with_input = |text: &str| text.trim_start().starts_with(|c: char| c.is_ascii_digit());
        let top = match top.trim().strip_prefix('[') {
            Some(top) if !starts_with_input(top) => top,
            _ => return Err(Error::Network("give only the new layers, such as `[Lfx256 O1c#]`".into())),
        };
        let mut spec: Self = format!("[1,{},0,1 {}{top}", self.height(), write_layers(bottom)).parse()?;
        spec.has_flat_input = self.has_flat_input && kept > 0;
        Ok(spec)
    }

    /// Returns the VGSL that a network's file records, which has the input in the form in which it was given.
    pub(crate) fn as_given(&self) -> String {
        if self.has_flat_input {
            format!("[1,1,0,{} {}O1c#]", self.height(), write_layers(&self.layers()[self.implied_layers()..]))
        } else {
            self.to_string()
        }
    }

    /// Records whether `vgsl`, which describes this network, gives its input as `1,1,0,HEIGHT`.
    pub(crate) fn detect_flat_input(&mut self, vgsl: &str) {
        let mut parser = Parser { rest: vgsl };
        parser.consume("[");
        let stacks_all_rows = self.layers().first() == Some(&Layer::stacking_rows(self.height()));
        self.has_flat_input = stacks_all_rows && matches!(parser.numbers(), Some([_, 1, 0, depth]) if depth > 1);
    }
}

/// Writes each layer with a space after it.
fn write_layers(layers: &[Layer]) -> String {
    layers.iter().map(|layer| format!("{layer} ")).collect()
}

impl fmt::Display for Spec {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let output = if self.output() == Output::Map { "O2l" } else { "O1c" };
        write!(out, "[1,{},0,1 {}{output}#]", self.height(), write_layers(self.layers()))
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut parser = Parser { rest: text.trim() };
        // The opening bracket may stand before the input or after it.
        let is_opened = parser.consume("[");
        // The input is a batch size, a height, a width (0 for any) and a depth.
        let (height, mut layers) = match parser.numbers() {
            Some([_, 1, 0, depth]) if depth > 1 => (depth, vec![Layer::stacking_rows(depth)]),
            Some([_, height, 0, 1]) if height > 0 => (height, Vec::new()),
            _ => {
                let cause = "it must start with grey input of fixed height and any width, such as `[1,36,0,1`";
                return Err(Error::Network(cause.into()));
            }
        };
        if !is_opened && !parser.consume("[") {
            return Err(Error::Network("the layers must stand between `[` and `]`".into()));
        }

        let output = loop {
            if parser.consume("O1c") {
                break Output::Sequence;
            }
            if parser.consume("O2l") {
                break Output::Map;
            }
            let item = parser.rest.split([' ', ']']).next().unwrap_or_default();
            let Some(layer) = parser.layer() else {
                return Err(Error::Network(match item {
                    "" => "it must end with the output layer, `O1c#]`".into(),
                    _ => format!("cannot use `{item}`; the layers are {LAYER_FORMS}, then O1c#"),
                }));
            };
            layers.push(layer);
        };
        // The alphabet decides the number of outputs, so the number that stands here is ignored.
        let after_output = parser.rest.trim_start_matches(|c: char| c == '#' || c.is_ascii_digit());
        if after_output.trim_start() != "]" {
            return Err(Error::Network("the output layer must be followed by `]` and nothing else".into()));
        }

        let mut spec = Self::new(height, layers, output)?;
        spec.detect_flat_input(text);
        Ok(spec)
    }
}

struct Parser<'a> {
    /// The text that has not been read yet.
    rest: &'a str,
}

impl Parser<'_> {
    /// Skips white space, and then `prefix` if it comes next. Returns whether it did come next.
    fn consume(&mut self, prefix: &str) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    /// Reads one of `letters`, and returns what it stands for.
    fn letter<T: Copy>(&mut self, letters: &[(char, T)]) -> Option<T> {
        for &(letter, value) in letters {
            if let Some(rest) = self.rest.strip_prefix(letter) {
                self.rest = rest;
                return Some(value);
            }
        }
        None
    }

    /// Reads `N` numbers with commas between them.
    fn numbers<const N: usize>(&mut self) -> Option<[usize; N]> {
        let mut numbers = [0; N];
        for (index, number) in numbers.iter_mut().enumerate() {
            if index > 0 && !self.consume(",") {
                return None;
            }
            let text = self.rest.trim_start();
            let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
            *number = digits.parse::<u32>().ok()? as usize;
            self.rest = rest;
        }
        Some(numbers)
    }

    fn layer(&mut self) -> Option<Layer> {
        if self.consume("C") {
            let activation = self.letter(&ACTIVATION_LETTERS)?;
            let [y, x, outputs] = self.numbers()?;
            Some(Layer::Convolution { window: Size { x: odd_side(x), y: odd_side(y) }, outputs, activation })
        } else if self.consume("Mp") {
            let [y, x] = self.numbers()?;
            Some(Layer::MaxPool(Size { x, y }))
        } else if self.consume("S") {
            let [y, x] = self.numbers()?;
            Some(Layer::Stack(Size { x, y }))
        } else if self.consume("L") {
            let direction = self.letter(&DIRECTION_LETTERS)?;
            let axis = self.letter(&AXIS_LETTERS)?;
            let summarise = self.consume("s");
            let [units] = self.numbers()?;
            Some(Layer::Lstm { units, axis, direction, summarise })
        } else {
            None
        }
    }
}

/// Tesseract stores half of each side of a window, so an even side grows by one. Zero stays, so that it is refused.
fn odd_side(side: usize) -> usize {
    if side == 0 { 0 } else { side | 1 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_network_is_the_size_of_stock_eng() {
        assert_eq!(Spec::default().weights(111), 385_807);
        assert_eq!(Spec::default().steps(32), 10);
    }

    #[test]
    fn other_spellings_mean_the_same() {
        for (written, meant) in [
            ("[1,36,0,1Ct3,3,16Mp3,3Lfys48Lfx96Lrx96Lfx192O1c1]", Spec::default().to_string().as_str()),
            (" 1,8,0,1[ Cr2,4,5 Lbys3 O1c### ] ", "[1,8,0,1 Cr3,5,5 Lbys3 O1c#]"),
            ("[1,1,0,48 Lbx256 O1c105]", "[1,48,0,1 S48,1 Lbx256 O1c#]"),
            ("[1,12,0,1 Mp3,2 O1c]", "[1,12,0,1 Mp3,2 S4,1 O1c#]"),
        ] {
            assert_eq!(written.parse::<Spec>().unwrap().to_string(), meant);
        }
    }

    #[test]
    fn refusals_name_the_cause() {
        for (text, cause) in [
            ("[1,36,0,3 Lfys8 O1c1]", "grey input"),
            ("[1,0,0,1 Lfys8 O1c1]", "fixed height"),
            ("[1,36,0,1 L2xy16 O1c1]", "cannot use `L2xy16`"),
            ("[1,36,0,1 Lfys8 O2s1]", "cannot use `O2s1`"),
            ("[1,36,0,1 Lfys8]", "output layer"),
            ("[1,36,0,1 Lfxs8 O1c1]", "single step"),
            ("[1,36,0,1 Mp40,3 O1c1]", "`Mp40,3` is taller"),
            ("[1,36,0,1 Mp0,3 O1c1]", "sides of 1"),
            ("[1,36,0,1 Lfys9000 O1c1]", "weights; the limit"),
        ] {
            let message = text.parse::<Spec>().unwrap_err().to_string();
            assert!(message.contains(cause), "{text}: {message}");
        }
    }
}
