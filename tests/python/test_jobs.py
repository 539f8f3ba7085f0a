"""The functions besides `train`, each beside its command where that prints JSON. They need Tesseract's `eng`."""

import dataclasses
import json
import multiprocessing
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ocrtrain
import pytest


def assert_same_as_command(result, *words):
    printed = subprocess.run([*words, "--json"], capture_output=True, check=False).stdout
    assert json.loads(json.dumps(dataclasses.asdict(result), default=str)) == json.loads(printed)


@pytest.fixture
def flawed(lines):
    shutil.copytree(lines, "flawed")
    first, second, *_ = sorted(Path("flawed").glob("*.gt.txt"))
    first.write_text("the quick brawn fox")
    second.unlink()
    return "flawed"


def test_evaluate(flawed, command):
    evaluation = ocrtrain.evaluate("eng", flawed, compare=["fra"], report="report.html")
    assert_same_as_command(evaluation, command, "eval", "eng", flawed, "--compare=fra")
    assert ocrtrain.Confusion("a", "o", 1) in evaluation.confusions
    assert "brawn" in evaluation.worst[0].truth
    assert Path("report.html").is_file()
    with pytest.raises(ocrtrain.Error, match="--fail-above"):
        ocrtrain.evaluate(ocrtrain.Model.load("eng"), flawed, fail_above=0)


def test_check(flawed, command):
    report = ocrtrain.check(flawed, model="eng")
    assert_same_as_command(report, command, "check", flawed, "--model=eng")
    assert (report.lines, report.unusable) == (5, 1)
    assert report.suspects[0].reading == "the quick brown fox"


def test_export_makes_a_folder_that_tesseract_uses(pairs):
    exported = ocrtrain.export("eng", tessdata="tessdata", name="mine", set={"tessedit_char_blacklist": "q"})
    assert exported.files == [Path("tessdata/mine.traineddata")]
    words = ["tesseract", pairs[0][0], "-", "--tessdata-dir", "tessdata", "-l", "mine", "--psm", "13"]
    reading = subprocess.check_output(words, text=True)
    assert "brown fox" in reading
    assert "q" not in reading


def test_rendered_pages_are_drafted_and_aligned():
    text = "Every page of this small book has words on it.\nNobody reads the second line with any care at all.\n"
    Path("text.txt").write_text(text)
    style = {"font": "DejaVu Serif", "page_size": "1800x400", "keep_line_breaks": True}
    pages = ocrtrain.render(text="text.txt", outputbase="page", exposures=[-1, 0], **style)
    assert len(pages) == 2

    events = []
    drafted = ocrtrain.draft(pages, model="eng", output="drafts", callback=events.append)
    assert (drafted.pages, drafted.drafts) == (2, 4)
    assert [event.share_done for event in events if event.kind == "page"] == [0.5, 1]
    assert ocrtrain.align(pages[0], text="text.txt", model="eng", output="lines").aligned == 2
    assert "".join(file.read_text() for file in sorted(Path("lines").glob("*.gt.txt"))) == text

    Path("damaged.png").write_text("no image")
    with pytest.raises(ocrtrain.Error, match=r"damaged\.png"):
        ocrtrain.draft([pages[0], "damaged.png"], model="eng", output="more", progress=False)


def test_a_model_is_shared_by_threads(pairs):
    model = ocrtrain.Model.load("eng", threads=1)
    with ThreadPoolExecutor(3) as pool:
        readings = [readings[0] for readings in pool.map(model.recognize, [file for file, _ in pairs])]
    assert readings == model.recognize([file for file, _ in pairs])
    assert readings[0].text == "".join(character.text for character in readings[0].characters) == pairs[0][1]
    assert 0.5 < readings[0].confidence <= 1
    assert "q" in model.alphabet


def test_a_model_names_the_image_that_it_cannot_read(pairs):
    model = ocrtrain.Model.load("eng")
    with pytest.raises(ocrtrain.Error, match=r"images\[1\]"):
        model.recognize([pairs[0][0], b"no image"])
    with pytest.raises(TypeError, match="not NoneType"):
        model.recognize(None)
    assert model.recognize([]) == []


def test_a_model_refuses_to_work_in_a_fork_where_it_would_hang(pairs):
    model = ocrtrain.Model.load("eng")

    def read():
        with pytest.raises(ocrtrain.Error, match="fork"):
            model.recognize(pairs[0][0])

    child = multiprocessing.get_context("fork").Process(target=read, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_the_command_stands_in_for_tesseracts_programs(command):
    subprocess.run([command, "compat", "--link", "bin"], check=True)
    Path("text.txt").write_text("abc")
    subprocess.run(["bin/unicharset_extractor", "--output_unicharset", "unicharset", "text.txt"], check=True)
    assert Path("unicharset").read_text().splitlines()[0] == "6"

def test_recognize_answers_each_path_before_the_next_is_given(binary, pairs):
    words = [binary, "recognize", "eng", "-", "--format", "json"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:

        def ask(row):
            process.stdin.write(row)
            return json.loads(process.stdout.readline())

        assert ask(f"\ufeff{pairs[0][0]}\r\n")["text"] == pairs[0][1]
        assert "missing.png" in ask("\nmissing.png\n")["error"]
        assert ask(f"{pairs[1][0]}\n")["text"] == pairs[1][1]
    assert process.returncode == 1


def test_a_page_is_segmented_read_and_trained_on():
    text = "Every page of this small book has words on it.\nIt was printed in 1874.\n"
    Path("text.txt").write_text(text)
    pages = ocrtrain.render(text="text.txt", outputbase="page", page_size="1800x400", keep_line_breaks=True)
    assert ocrtrain.recognize("eng", pages, pages=True).text.strip() == text.strip()
    assert ocrtrain.recognize("eng", pages, pages=True, format="pdf", output="book.pdf").files == [Path("book.pdf")]
    assert ocrtrain.segment(pages, output="xml") == [Path("xml/page.xml")]
    assert ocrtrain.train_segmenter("xml", output="finder", from_model="builtin", max_crops=8).crops == 8


def test_a_pattern_binds_a_reading(pairs):
    (reading,) = ocrtrain.Model.load("eng").recognize(pairs[0][0], pattern="x{2}")
    assert reading.text == "xx"
    assert reading.confidence < 0.01
