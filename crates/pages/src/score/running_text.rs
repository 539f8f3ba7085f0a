//! Joins the lines of a page into one text.

use ocrtrain_text::{HYPHENS, Order, Rules, SOFT_HYPHEN, clean_line, is_unspaced, joins_without_space};

/// The rows of a text that are not blank, without the characters that are not printed.
pub(super) fn rows(text: &str, rules: &Rules) -> Vec<String> {
    let cleaned = |row: &str| {
        let visible = row.replace(|c: char| c == SOFT_HYPHEN || (c.is_control() && !c.is_whitespace()), "");
        rules.apply(&clean_line(&visible, Order::Logical), Order::Logical)
    };
    text.lines().map(cleaned).filter(|row| !row.is_empty()).collect()
}

/// Gives each row what joins it to the next. Where a line break may or may not stand for a space, or may break a word,
/// it is read as `truth` has it.
pub(super) fn joined(rows: &[String], truth: &str) -> Vec<String> {
    let mut joined: Vec<String> = rows.array_windows().map(|[row, next]| with_joint(row, next, truth)).collect();
    joined.extend(rows.last().cloned());
    joined
}

fn with_joint(row: &str, next: &str, truth: &str) -> String {
    let tail = next.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    if let Some(unbroken) = row.strip_suffix(HYPHENS) {
        let head = unbroken.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        let hyphen = &row[unbroken.len()..];
        let truth_has = |joint: &str| truth.contains(&format!("{head}{joint}{tail}"));
        if !head.is_empty() && !tail.is_empty() && !truth_has(&format!("{hyphen} ")) {
            if truth_has(hyphen) {
                return row.into();
            }
            if truth_has("") {
                return unbroken.into();
            }
        }
    }

    let mut has_space = !joins_without_space(row, next);
    // Korean is broken between any two syllables, and Thai has spaces between its phrases.
    if !has_space || row.ends_with(is_unspaced) || next.starts_with(is_unspaced) {
        let head = &row[row.char_indices().nth_back(1).map_or(0, |(index, _)| index)..];
        let tail: String = next.chars().take(2).collect();
        let truth_has = |joint: &str| truth.contains(&format!("{head}{joint}{tail}"));
        has_space = if has_space { truth_has(" ") || !truth_has("") } else { truth_has(" ") && !truth_has("") };
    }
    if has_space { format!("{row} ") } else { row.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_break_is_read_as_the_truth_has_it() {
        let cases = [
            ("a compa-\nnion\n\nby", &["a companion by", "a compa-nion by", "a compa- nion by"][..]),
            ("春天，\n来了", &["春天，来了"]),
            ("우리 마을\n에는", &["우리 마을에는", "우리 마을 에는"]),
        ];
        for (printed, truths) in cases {
            for &truth in truths {
                assert_eq!(joined(&rows(printed, &Rules::default()), truth).concat(), truth);
            }
        }
    }
}
