"""The model card of a run."""

from pathlib import Path

import jsonschema
import ocrtrain
import pytest
import yaml
from htrmopo.util import _v1_schema, _yaml_regex, format_checker


def read_card(path):
    header, body = _yaml_regex.match(Path(path).read_text()).groups()
    front_matter = yaml.safe_load(header)
    jsonschema.validate(front_matter, _v1_schema, format_checker=format_checker)
    return front_matter, body


@pytest.fixture
def train(lines, tiny):
    return lambda **options: ocrtrain.train(lines, **{"output": "run", "max_lines": 6, **tiny, **options})


def test_a_card_without_flags_is_valid_and_holds_no_path_and_no_line(train, lines, pairs, tmp_path):
    summary = train(eval=lines, output=tmp_path / "run")
    front_matter, body = read_card("run/README.md")
    assert (front_matter["language"], front_matter["script"]) == (["und"], ["Latn"])
    assert front_matter["metrics"]["cer"] == pytest.approx(summary.eval_cer, abs=0.006)
    assert "a b c d e f" in body
    assert "95%" in body
    card = Path("run/README.md").read_text()
    assert not any(private in card for private in [lines.parent.name, tmp_path.name, *(text for _, text in pairs)])


def test_provenance_stays_text_and_outlives_resuming_and_export(train):
    author = "An archive --- <b>of</b>: maps"
    train(author=author, license="cc by 4.0", source=["https://example.org/a", "Our scans"], card_language="German")
    train(resume=True, max_lines=12, transcription_rules="Long s is kept.")
    ocrtrain.export("run", tessdata="out", name="maps", int8=True)
    for path in ["run/README.md", "out/README.md"]:
        front_matter, body = read_card(path)
        assert front_matter["authors"] == [{"name": author}]
        assert (front_matter["license"], front_matter["language"]) == ("CC-BY-4.0", ["deu"])
        assert front_matter["datasets"] == ["https://example.org/a"]
        assert "<b>" not in body
        assert "Long s is kept." in body
    assert "-l maps" in body


def test_another_text_keeps_the_name_readme(train):
    train(license="Ask us first")
    assert read_card("run/README.md")[0]["license_name"] == "Ask us first"
    edited = Path("run/README.md").read_text().replace("## Accuracy", "Some history.\n\n## Accuracy")
    Path("run/README.md").write_text(edited)
    ocrtrain.export("run", tessdata="out")
    ocrtrain.export("run", tessdata="out", name="second")
    assert "Some history." in read_card("out/README.md")[1]
    assert "-l second" in read_card("out/second.README.md")[1]

    train(resume=True, max_lines=12)
    assert Path("run/README.md").read_text() == edited
    assert "12 lines" in read_card("run/model.README.md")[1]
