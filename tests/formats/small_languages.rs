//! Patterns, character rules and settings files, on random input.

use ocrtrain::TrainSettings;
use ocrtrain_render::Pattern;
use ocrtrain_text::{Order, Rules};
use proptest::prelude::*;

use crate::seeded;
use crate::support::Scratch;

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_pattern_is_refused_or_makes_lines_of_its_own_characters(
        source in r"(\\d|\\W|\.|\[\^a\\d\]|\[ä-ö\]|[ab()|?*^$\[\]]|\{[0-3],?[0-4]?\}){0,7}",
        seed: u64,
    ) {
        if let Ok(pattern) = source.parse::<Pattern>() {
            let characters: Vec<char> = pattern.characters().collect();
            let text = Pattern::text(&[pattern], 5, seed).unwrap();
            prop_assert_eq!(text.lines().filter(|line| !line.is_empty()).count(), 5);
            prop_assert!(text.chars().all(|character| character == '\n' || characters.contains(&character)));
        }
    }

    #[test]
    fn counted_classes_give_their_shape(letters in 1..4usize, digits in 1..6usize, seed: u64) {
        let pattern: Pattern = format!(r"^[A-Z]{{{letters}}}-\d{{{digits}}}$").parse().unwrap();
        for line in Pattern::text(&[pattern], 3, seed).unwrap().lines() {
            let (first, second) = line.split_once('-').unwrap();
            prop_assert!(first.len() == letters && first.bytes().all(|byte| byte.is_ascii_uppercase()));
            prop_assert!(second.len() == digits && second.bytes().all(|byte| byte.is_ascii_digit()));
        }
    }

    #[test]
    fn rules_for_single_characters_are_plain_replacements(line in "[aſä’x]{1,12}", to in "[s']{1,2}") {
        let rules = Rules::parse(&format!("ſ -> {to}\nU+2019 {to}")).unwrap();
        prop_assert_eq!(rules.apply(&line, Order::Logical), line.replace(['ſ', '’'], &to));
    }

    #[test]
    fn a_faulty_rule_is_named_by_its_line(text in r"(a|ſ|U\+|00E4|->| |#|\n){0,12}") {
        if let Err(error) = Rules::parse(&text) {
            let message = error.to_string();
            let names = |line| message.starts_with(&format!("line {line}:"));
            prop_assert!((1..=text.lines().count()).any(names));
        }
    }

    #[test]
    fn settings_that_are_read_make_a_config(
        text in r#"((seed|font|max_lines|from|version|preset|x) = (1|-1|0\.5|nan|true|"fast"|\["a"\]|\{\}|")\n){0,3}"#,
    ) {
        let dir = Scratch::new();
        dir.write("config.toml", text);
        match TrainSettings::read(&dir.path("config.toml")) {
            Ok(settings) => prop_assert!(settings.to_config().is_ok()),
            Err(error) => prop_assert!(error.is_usage()),
        }
    }
}
