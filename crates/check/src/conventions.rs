//! Finds characters that look alike in print, and that one set of transcriptions uses side by side.

use ocrtrain_data::{Finding, Line};
use ocrtrain_files::Kind;
use ocrtrain_text::describe;

use crate::characters::histogram;

/// A network cannot tell the characters of one group apart, so it can learn only one of them.
const LOOK_ALIKES: [&str; 13] =
    ["'’ʼ´`′", "\"”″", "-‐‑−‒", "—―", "⸗=", ",‚", "·∙⋅", "°º˚", "µμ", "/⁄∕", "~∼˜", "يی", "كک"];
/// A network cannot tell these from the characters that they are made of.
const LIGATURES: [(char, &str); 7] =
    [('ﬀ', "ff"), ('ﬁ', "fi"), ('ﬂ', "fl"), ('ﬃ', "ffi"), ('ﬄ', "ffl"), ('ĳ', "ij"), ('…', "...")];

/// Reports each character that has a commoner look-alike among the lines, at the first line that has it. The remedy is
/// the character rule that would join the two.
pub fn mixed_conventions(lines: &[Line]) -> Vec<Finding> {
    let counts = histogram(lines);
    let mut findings = Vec::new();
    let mut report = |character: char, other: &str, described: String| {
        let (count, first_line) = counts[&character];
        let times = if count == 1 { "once".into() } else { format!("{count} times") };
        let cause = format!("{} occurs {times}, and looks like {described}, which occurs too", describe(character));
        let remedy =
            format!("if they are the same in print, give --rules a file with the line: {character} -> {other}");
        findings.push(Finding { origin: first_line.origin().clone(), problem: Kind::LookAlike.problem(cause, remedy) });
    };

    for group in LOOK_ALIKES {
        let present = group.chars().filter(|character| counts.contains_key(character));
        // `max_by_key` returns the last of equals, so reversing lets the plainest character win a tie.
        let Some(commonest) = present.clone().rev().max_by_key(|character| counts[character].0) else { continue };
        for character in present.filter(|&character| character != commonest) {
            report(character, &commonest.to_string(), describe(commonest));
        }
    }
    for (ligature, letters) in LIGATURES {
        if counts.contains_key(&ligature) && lines.iter().any(|line| line.text().contains(letters)) {
            report(ligature, letters, format!("{letters:?}"));
        }
    }
    findings
}
