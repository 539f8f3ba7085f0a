//! Character rules, which bring transcriptions of different conventions together.

use std::collections::BTreeMap;

use icu_normalizer::ComposingNormalizerBorrowed;

use crate::clean::clean_line;
use crate::error::Error;
use crate::order::{Order, reorder};

const ARROWS: [&str; 3] = ["->", "=>", "→"];

/// Replacements of one sequence of characters with another.
///
/// A text is gone through once from its start, and the longest rule that fits at each place is applied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    replacements: BTreeMap<String, String>,
    /// The length of the longest key, in bytes.
    longest: usize,
    /// Whether every letter is then put into lower case.
    ignores_case: bool,
}

impl Rules {
    /// Reads lines of the form `FROM -> TO`, in which the arrow is optional.
    ///
    /// `U+017F` stands for a character. A line that begins with `#` is a comment, and `FROM ->` removes `FROM`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut rules = Self::default();
        let mut results = Vec::new();
        for (row, line) in text.lines().zip(1..) {
            let fault = |cause: String| Error::Rule { line, cause };
            let words: Vec<&str> = row.split_ascii_whitespace().collect();
            let (from, to) = match words[..] {
                [] => continue,
                [first, ..] if first.starts_with('#') => continue,
                [from, arrow] if ARROWS.contains(&arrow) => (from, ""),
                [from, arrow, to] if ARROWS.contains(&arrow) => (from, to),
                [from, to] if !ARROWS.contains(&from) => (from, to),
                _ => return Err(fault(format!("{row:?} is not a rule; write `FROM -> TO`, with U+0020 for a space"))),
            };
            let from = characters(from).map_err(fault)?;
            let to = characters(to).map_err(fault)?;
            if rules.replacements.get(&from).is_some_and(|earlier| *earlier != to) {
                return Err(fault(format!("an earlier rule makes something else of {from:?}; remove one of the two")));
            }
            rules.longest = rules.longest.max(from.len());
            rules.replacements.insert(from, to.clone());
            results.push((line, to));
        }

        // The rules are applied to a model's readings too, which must not change what they have made already.
        for (line, to) in results {
            let again = rules.replace(&to);
            if again != to {
                let cause = format!("the rules would change its result {to:?} again, to {again:?}; give the last form");
                return Err(Error::Rule { line, cause });
            }
        }
        Ok(rules)
    }

    /// Whether there are no rules.
    pub fn is_empty(&self) -> bool {
        self.replacements.is_empty() && !self.ignores_case
    }

    /// These rules, followed by one that puts every letter into lower case.
    pub fn ignoring_case(self) -> Self {
        Self { ignores_case: true, ..self }
    }

    /// Applies the rules to a cleaned line in this order, and cleans the result. The rules are in logical order.
    pub fn apply(&self, line: &str, order: Order) -> String {
        let logical = if order == Order::Visual { reorder(line) } else { line.into() };
        let mut replaced = self.replace(&logical);
        if self.ignores_case {
            // A capital sigma has two small forms, and the dot of a Turkish capital I would become a mark of its own.
            replaced = replaced.replace('İ', "i").to_lowercase().replace('ς', "σ");
        }
        if replaced == logical {
            return line.into();
        }
        let cleaned = clean_line(&replaced, Order::Logical);
        if order == Order::Visual { reorder(&cleaned) } else { cleaned }
    }

    fn replace(&self, mut rest: &str) -> String {
        let mut replaced = String::with_capacity(rest.len());
        while let Some(first) = rest.chars().next() {
            let rule_of_length = |length: usize| Some((length, self.replacements.get(rest.get(..length)?)?.as_str()));
            let unchanged = (first.len_utf8(), &rest[..first.len_utf8()]);
            let (length, to) = (1..=self.longest.min(rest.len())).rev().find_map(rule_of_length).unwrap_or(unchanged);
            replaced += to;
            rest = &rest[length..];
        }
        replaced
    }
}

/// Replaces each `U+XXXX` with its character, and composes the result as transcriptions are.
fn characters(word: &str) -> Result<String, String> {
    let word = word.replace("u+", "U+");
    let mut parts = word.split("U+");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let digits = part.bytes().take_while(u8::is_ascii_hexdigit).count();
        let code = u32::from_str_radix(&part[..digits], 16).ok().filter(|_| digits >= 4);
        let character = code.and_then(char::from_u32);
        text.push(character.ok_or_else(|| format!("U+{part} is not a character; write one such as U+017F"))?);
        text += &part[digits..];
    }
    Ok(ComposingNormalizerBorrowed::new_nfc().normalize(&text).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_rule_wins_and_the_result_is_clean() {
        let rules = Rules::parse("# Fraktur\nſ -> s\nſz\tß\n\naU+0364 → ä\n¬ ->\ne\u{301} E\n").unwrap();
        assert_eq!(rules.apply("daſz ſie ¬ wa\u{364}ré", Order::Logical), "daß sie wärE");
    }

    #[test]
    fn a_rule_is_in_logical_order_whatever_the_line_is_in() {
        let rules = Rules::parse("אב -> ג").unwrap();
        assert_eq!(rules.apply("דבא", Order::Visual), "דג");
    }

    #[test]
    fn each_fault_names_its_line() {
        for (text, expected) in [
            ("a b\nſ,s", "line 2: \"ſ,s\" is not a rule"),
            ("-> b", "line 1: \"-> b\" is not a rule"),
            ("a b\na c", "line 2: an earlier rule"),
            ("a b\nb c", "line 1: the rules would change its result"),
            ("U+D800 a", "line 1: U+D800 is not a character"),
        ] {
            let message = Rules::parse(text).unwrap_err().to_string();
            assert!(message.starts_with(expected), "{message}");
        }
    }
}
