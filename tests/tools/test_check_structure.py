"""The check of CI that no files form a circle."""

import runpy
from pathlib import Path

import pytest

Crate = runpy.run_path(str(Path(__file__).parents[2] / "tools/check_structure.py"))["Crate"]

SOUND = {
    "lib.rs": "mod page; mod score;\npub use score::Score;",
    "page.rs": "pub struct Page;",
    "score/mod.rs": "mod count; mod truth;\npub use count::Score;",
    "score/count.rs": "use super::truth::Truth;\nuse crate::{page::Page};",
    "score/truth.rs": "pub struct Truth;",
}


def circle(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return {file.relative_to(folder).as_posix() for file in Crate(folder).circle()}


def test_a_sound_crate_has_none(tmp_path):
    assert circle(tmp_path, SOUND) == set()


@pytest.mark.parametrize(
    ("file", "text", "member"),
    [
        ("score/truth.rs", "use super::count::Score;", "score/count.rs"),
        ("score/truth.rs", "use super::Score;", "score/mod.rs"),
        ("page.rs", "fn f() { crate::score::Score::new(); }", "score/mod.rs"),
        ("page.rs", "use crate::score::truth::Truth;", "score/mod.rs"),
        ("page.rs", "use crate::Score;", "lib.rs"),
    ],
)
def test_a_circle_is_seen_also_through_a_folder_and_its_mod_rs(tmp_path, file, text, member):
    assert {file, member} <= circle(tmp_path, SOUND | {file: text})
