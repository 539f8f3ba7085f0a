//! Makes random lines of text that match a regular expression.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::ops::Range;
use std::str::FromStr;

use ocrtrain_text::describe;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use regex_syntax::ast::{self, AssertionKind, Ast, ClassSetItem, Span};
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::error::Error;
use crate::tokens::drawn_text;

/// The most characters that a pattern may put on a line.
const MAX_LENGTH: usize = 200;
/// The most different characters that it may use.
const MAX_CHARACTERS: usize = 30_000;
/// A blank line is drawn again up to this many times.
const ATTEMPTS: usize = 1000;
const PRINTABLE_ASCII: &str = r"[\x20-\x7E]";

/// A regular expression with a bound on its length, from which lines of text can be drawn.
///
/// `\d`, `\w`, `\s`, `.` and negated classes stand only for printable ASCII characters.
#[derive(Clone, Debug)]
pub struct Pattern {
    sampler: rand_regex::Regex,
    characters: BTreeSet<char>,
}

impl Pattern {
    /// Every character that it can match.
    pub fn characters(&self) -> impl Iterator<Item = char> {
        self.characters.iter().copied()
    }

    /// Makes a text of this many lines, each from a random one of the patterns. None of them is blank.
    pub fn text(patterns: &[Self], lines: usize, seed: u64) -> Result<String, Error> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut text = String::new();
        for _ in 0..lines {
            text += &patterns.choose(&mut random).ok_or(Error::Empty)?.line(&mut random)?;
            text.push('\n');
        }
        Ok(text)
    }

    fn line(&self, random: &mut ChaCha8Rng) -> Result<String, Error> {
        for _ in 0..ATTEMPTS {
            let line = drawn_text(&random.sample::<String, _>(&self.sampler));
            if !line.is_empty() {
                return Ok(line);
            }
        }
        Err(refusal("nearly all that it matches is blank; make it match some ink"))
    }
}

fn refusal(cause: impl Into<String>) -> Error {
    Error::Pattern(cause.into())
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(source: &str) -> Result<Self, Error> {
        let hir = parse(source)?;
        let properties = hir.properties();
        if !properties.look_set().is_empty() {
            return Err(refusal("it has a word boundary, which text cannot be made from; remove it"));
        }
        if properties.minimum_len().is_none() {
            return Err(refusal("a class in it has no characters, so it matches nothing; correct the class"));
        }
        let mut characters = BTreeSet::new();
        let length = longest_match(&hir, &mut characters)?;
        if length > MAX_LENGTH {
            return Err(refusal(format!("it matches lines of more than {MAX_LENGTH} characters; shorten it")));
        }
        if let Some(&control) = characters.iter().find(|character| character.is_control()) {
            return Err(refusal(format!("it matches the control character {}; remove that", describe(control))));
        }
        if characters.iter().all(|character| character.is_whitespace()) {
            let what = if characters.is_empty() { "the empty string" } else { "spaces" };
            return Err(refusal(format!("it matches only {what}; make it match a line of text")));
        }
        // The second argument would limit repetitions without a bound, and there are none.
        let sampler = rand_regex::Regex::with_hir(hir, 0).map_err(|cause| refusal(cause.to_string()))?;
        Ok(Self { sampler, characters })
    }
}

fn parse(source: &str) -> Result<Hir, Error> {
    let invalid = |cause: String, span: &Span| {
        refusal(format!("it is not a regular expression: {cause}, at character {}", span.start.column))
    };
    let ast =
        ast::parse::Parser::new().parse(source).map_err(|error| invalid(error.kind().to_string(), error.span()))?;
    let translated = regex_syntax::hir::translate::Translator::new().translate(source, &ast);
    translated.map_err(|error| invalid(error.kind().to_string(), error.span()))?;

    let Ok(mut edits) = ast::visit(&ast, Edits::default());
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut narrowed = source.to_owned();
    for (range, replacement) in edits.into_iter().rev() {
        narrowed.replace_range(range, &replacement);
    }
    regex_syntax::parse(&narrowed).map_err(|_| refusal("its classes are nested too deeply; simplify it"))
}

/// The changes to a pattern's source that drop its anchors, and narrow its open classes to printable ASCII.
#[derive(Default)]
struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    fn replace(&mut self, span: &Span, replacement: &str) {
        self.0.push((span.start.offset..span.end.offset, replacement.into()));
    }

    fn narrow(&mut self, span: &Span) {
        self.0.push((span.start.offset..span.start.offset, "[".into()));
        self.0.push((span.end.offset..span.end.offset, format!("&&{PRINTABLE_ASCII}]")));
    }
}

impl ast::Visitor for Edits {
    type Output = Vec<(Range<usize>, String)>;
    type Err = Infallible;

    fn finish(self) -> Result<Self::Output, Infallible> {
        Ok(self.0)
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), Infallible> {
        use AssertionKind::{EndLine, EndText, StartLine, StartText};
        match ast {
            Ast::Assertion(anchor) if matches!(anchor.kind, StartLine | EndLine | StartText | EndText) => {
                self.replace(&anchor.span, "(?:)");
            }
            Ast::Dot(span) => self.replace(span, PRINTABLE_ASCII),
            Ast::ClassPerl(class) => self.narrow(&class.span),
            Ast::ClassBracketed(class) if class.negated => self.narrow(&class.span),
            Ast::ClassUnicode(class) if class.is_negated() => self.narrow(&class.span),
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        match item {
            ClassSetItem::Perl(class) => self.narrow(&class.span),
            ClassSetItem::Bracketed(class) if class.negated => self.narrow(&class.span),
            ClassSetItem::Ascii(class) if class.negated => self.narrow(&class.span),
            ClassSetItem::Unicode(class) if class.is_negated() => self.narrow(&class.span),
            _ => {}
        }
        Ok(())
    }
}

/// Returns the length of the longest match in characters, and adds all that can occur to `characters`.
fn longest_match(hir: &Hir, characters: &mut BTreeSet<char>) -> Result<usize, Error> {
    let length = match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => 0,
        HirKind::Literal(literal) => {
            let text = String::from_utf8_lossy(&literal.0);
            characters.extend(text.chars());
            text.chars().count()
        }
        HirKind::Class(Class::Unicode(class)) => {
            characters.extend(class.iter().flat_map(|range| range.start()..=range.end()).take(MAX_CHARACTERS + 1));
            1
        }
        HirKind::Class(Class::Bytes(class)) => {
            characters.extend(class.iter().flat_map(|range| range.start()..=range.end()).map(char::from));
            1
        }
        HirKind::Repetition(repetition) => {
            let unbounded = "it has no bound on its length; write a range such as {1,8} in place of *, + or {n,}";
            let times = repetition.max.ok_or_else(|| refusal(unbounded))?;
            longest_match(&repetition.sub, characters)?.saturating_mul(times as usize)
        }
        HirKind::Capture(capture) => longest_match(&capture.sub, characters)?,
        HirKind::Concat(parts) => {
            let mut sum = 0usize;
            for part in parts {
                sum = sum.saturating_add(longest_match(part, characters)?);
            }
            sum
        }
        HirKind::Alternation(branches) => {
            let mut longest = 0;
            for branch in branches {
                longest = longest.max(longest_match(branch, characters)?);
            }
            longest
        }
    };
    if characters.len() > MAX_CHARACTERS {
        return Err(refusal(format!("it matches more than {MAX_CHARACTERS} different characters; narrow its classes")));
    }
    Ok(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn characters(source: &str) -> String {
        source.parse::<Pattern>().unwrap().characters().collect()
    }

    #[test]
    fn open_classes_are_printable_ascii_and_named_ones_are_kept() {
        assert_eq!(characters(r"^\d\d$"), "0123456789");
        assert_eq!(characters(r"[\dä]\s[α-γ]"), " 0123456789äαβγ");
        assert_eq!(characters(r"[^\D1-9]\d{0}"), "0");
        assert_eq!(characters(r"\d.").len(), 95);
        assert_eq!(characters(r".\w").len(), 95);
    }

    #[test]
    fn each_fault_is_named() {
        for (source, expected) in [
            ("[0-9", "not a regular expression: unclosed character class, at character 1"),
            (r"\p{Nonsense}", "not a regular expression"),
            ("", "only the empty string"),
            ("^(a{0})$", "only the empty string"),
            (r"\s{1,3}", "only spaces"),
            (r"\d+", "no bound"),
            ("a{2,}", "no bound"),
            ("(a{1000}){1000}", "more than 200 characters"),
            (r"a\tb", "control character"),
            (r"\bab", "word boundary"),
            ("[a&&b]", "matches nothing"),
            (r"\p{L}", "30000 different characters"),
        ] {
            let message = source.parse::<Pattern>().unwrap_err().to_string();
            assert!(message.contains(expected), "{source}: {message}");
        }
    }
}
