//! VGSL, Tesseract's notation for networks. Sizes are written with y first.

use std::{fmt, str::FromStr};

use crate::{Activation, Axis, Direction, Error, Layer, Size, Spec};

const ACTIVATIONS: [(char, Activation); 4] =
    [('t', Activation::Tanh), ('s', Activation::Logistic), ('r', Activation::Relu), ('l', Activation::Linear)];
const DIRECTIONS: [(char, Direction); 3] =
    [('f', Direction::Forward), ('r', Direction::Reverse), ('b', Direction::Both)];
const AXES: [(char, Axis); 2] = [('x', Axis::X), ('y', Axis::Y)];
const LAYER_FORMS: &str = "C(t|s|r|l)<y>,<x>,<n>, Mp<y>,<x>, S<y>,<x>, L(f|r|b)x<n> and L(f|r|b)y[s]<n>";

impl Default for Spec {
    /// tesstrain's network, which is also that of the stock `eng`.
    fn default() -> Self {
        "[1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c#]".parse().expect("the default network is valid")
    }
}

impl Spec {
    /// The first `kept` layers of this network, under those of `top`: VGSL without an input, such as `[Lfx256 O1c#]`.
    pub fn with_top(&self, kept: usize, top: &str) -> Result<Self, Error> {
        let Some(bottom) = self.layers().get(..kept) else {
            return Err(Error::Network(format!("{self} has only {} layers to keep", self.layers().len())));
        };
        let bottom: String = bottom.iter().map(|layer| format!("{layer} ")).collect();
        let top =
            top.trim().strip_prefix('[').filter(|top| !top.trim_start().starts_with(|c: char| c.is_ascii_digit()));
        let top = top.ok_or_else(|| Error::Network("give only the new layers, such as `[Lfx256 O1c#]`".into()))?;
        let mut spec: Self = format!("[1,{},0,1 {bottom}{top}", self.height()).parse()?;
        spec.has_flat_input = self.has_flat_input && kept > 0;
        Ok(spec)
    }

    /// The VGSL that a network's file records, with the input as it was given.
    pub(crate) fn as_given(&self) -> String {
        let layers: String = self.layers()[self.implied_layers()..].iter().map(|layer| format!("{layer} ")).collect();
        if self.has_flat_input { format!("[1,1,0,{} {layers}O1c#]", self.height()) } else { self.to_string() }
    }

    /// Notes whether the VGSL of a network's file gives its input as flat.
    pub(crate) fn note_input(&mut self, vgsl: &str) {
        let mut parser = Parser(vgsl);
        parser.eat("[");
        let stacks_all = self.layers().first() == Some(&Layer::Stack(Size { x: 1, y: self.height() }));
        self.has_flat_input = stacks_all && matches!(parser.numbers(), Some([_, 1, 0, depth]) if depth > 1);
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut parser = Parser(text.trim());
        let opened = parser.eat("[");
        let (height, mut layers) = match parser.numbers() {
            Some([_, 1, 0, depth]) if depth > 1 => (depth, vec![Layer::Stack(Size { x: 1, y: depth })]),
            Some([_, height, 0, 1]) if height > 0 => (height, Vec::new()),
            _ => {
                let cause = "it must start with grey input of fixed height and any width, such as `[1,36,0,1`";
                return Err(Error::Network(cause.into()));
            }
        };
        if !opened && !parser.eat("[") {
            return Err(Error::Network("the layers must stand between `[` and `]`".into()));
        }
        while !parser.eat("O1c") {
            let item = parser.0.split([' ', ']']).next().unwrap_or_default();
            layers.push(parser.layer().ok_or_else(|| match item {
                "" => Error::Network("it must end with the output layer, `O1c#]`".into()),
                _ => Error::Network(format!("cannot use `{item}`; the layers are {LAYER_FORMS}, then O1c#")),
            })?);
        }
        // The alphabet decides the number of outputs, whatever stands here.
        match parser.0.trim_start_matches(|c: char| c == '#' || c.is_ascii_digit()).trim_start() {
            "]" => {
                let mut spec = Self::new(height, layers)?;
                spec.note_input(text);
                Ok(spec)
            }
            _ => Err(Error::Network("the output layer must be followed by `]` and nothing else".into())),
        }
    }
}

/// The text that is left.
struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn letter<T: Copy>(&mut self, table: &[(char, T)]) -> Option<T> {
        table.iter().find_map(|&(letter, value)| {
            self.0 = self.0.strip_prefix(letter)?;
            Some(value)
        })
    }

    fn numbers<const N: usize>(&mut self) -> Option<[usize; N]> {
        let mut numbers = [0; N];
        for (index, number) in numbers.iter_mut().enumerate() {
            if index > 0 && !self.eat(",") {
                return None;
            }
            let text = self.0.trim_start();
            let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
            (*number, self.0) = (digits.parse::<u32>().ok()? as usize, rest);
        }
        Some(numbers)
    }

    fn layer(&mut self) -> Option<Layer> {
        if self.eat("C") {
            let (activation, [y, x, outputs]) = (self.letter(&ACTIVATIONS)?, self.numbers()?);
            // Tesseract keeps half of each side, so an even side grows by one. Zero stays, to be refused.
            let [x, y] = [x, y].map(|side| if side == 0 { 0 } else { side | 1 });
            Some(Layer::Convolution { window: Size { x, y }, outputs, activation })
        } else if self.eat("Mp") {
            self.numbers().map(|[y, x]| Layer::MaxPool(Size { x, y }))
        } else if self.eat("S") {
            self.numbers().map(|[y, x]| Layer::Stack(Size { x, y }))
        } else if self.eat("L") {
            let (direction, axis, summarise) = (self.letter(&DIRECTIONS)?, self.letter(&AXES)?, self.eat("s"));
            self.numbers().map(|[units]| Layer::Lstm { units, axis, direction, summarise })
        } else {
            None
        }
    }
}

fn letter_of<T: PartialEq>(table: &[(char, T)], value: T) -> char {
    table.iter().find(|entry| entry.1 == value).map_or('?', |entry| entry.0)
}

impl fmt::Display for Layer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Convolution { window: Size { x, y }, outputs, activation } => {
                write!(out, "C{}{y},{x},{outputs}", letter_of(&ACTIVATIONS, activation))
            }
            Self::MaxPool(Size { x, y }) => write!(out, "Mp{y},{x}"),
            Self::Stack(Size { x, y }) => write!(out, "S{y},{x}"),
            Self::Lstm { units, axis, direction, summarise } => {
                let (direction, axis) = (letter_of(&DIRECTIONS, direction), letter_of(&AXES, axis));
                write!(out, "L{direction}{axis}{}{units}", if summarise { "s" } else { "" })
            }
        }
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "[1,{},0,1", self.height())?;
        self.layers().iter().try_for_each(|layer| write!(out, " {layer}"))?;
        write!(out, " O1c#]")
    }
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
