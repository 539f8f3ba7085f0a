//! Character and word error rates by edit distance.

/// The numbers of edits and the lengths of the transcriptions. They are summed over lines, so a long line weighs more
/// than a short one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ErrorCounts {
    character_edits: usize,
    characters: usize,
    word_edits: usize,
    words: usize,
}

impl ErrorCounts {
    /// Adds one line. Both texts should have been through [`clean_line`](crate::clean_line).
    pub fn add(&mut self, truth: &str, output: &str) {
        let truth_words: Vec<&str> = truth.split_whitespace().collect();
        let output_words: Vec<&str> = output.split_whitespace().collect();
        self.character_edits += strsim::levenshtein(truth, output);
        self.characters += truth.chars().count();
        self.word_edits += strsim::generic_levenshtein(&truth_words, &output_words);
        self.words += truth_words.len();
    }

    /// The summed edit distance, in characters.
    pub fn character_edits(&self) -> usize {
        self.character_edits
    }

    /// The summed length of the transcriptions, in characters.
    pub fn characters(&self) -> usize {
        self.characters
    }

    /// The character error rate in percent, over code points, spaces included.
    pub fn cer(&self) -> f64 {
        100.0 * self.character_edits as f64 / self.characters.max(1) as f64
    }

    /// The word error rate in percent.
    pub fn wer(&self) -> f64 {
        100.0 * self.word_edits as f64 / self.words.max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_right_letters_in_the_wrong_order_are_errors() {
        let mut counts = ErrorCounts::default();
        counts.add("from form last", "form from salt");
        assert_eq!(counts.character_edits, 6);
        assert_eq!(counts.word_edits, 3);
    }

    #[test]
    fn lines_weigh_by_length() {
        let mut counts = ErrorCounts::default();
        counts.add("ä", "a");
        counts.add("one more.", "one more.");
        assert_eq!(counts.cer(), 10.0);
    }
}
