"""The pages of `eval --report` and of a run, on a screen, on a phone and in print."""

import re
import signal
import subprocess
import time

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

ROWS = ["The harbour was quiet when the boats came home.", "Nobody had expected them before the evening."]
MISSED = "This whole sentence is on no page at all."
LONG_NAME = "a-model-whose-name-is-far-too-long-for-the-screen-of-a-phone"
TINY = "[1,16,0,1Ct3,3,8Mp2,2Lfys16Lbx24O1c1]"


@pytest.fixture(scope="module")
def folder(ocrtrain, tmp_path_factory):
    """It has `lines.html`, which compares two models, `pages.html` and `marks.html`."""
    folder = tmp_path_factory.mktemp("reports")

    def run(*words):
        assert ocrtrain(folder, *words).wait() == 0

    def render(rows, *flags):
        (folder / "text.txt").write_text("\n".join(rows))
        run("render", "--text", "text.txt", "--keep-line-breaks", *flags)

    render([f"Le café n° {number} était déjà fermé" for number in range(12)], "--line-images", "lines")
    (folder / "lines/broken.png").write_text("not a picture")
    (folder / "lines/broken.gt.txt").write_text("text")
    (folder / "rules.txt").write_text("° -> o\n")
    run("export", "fra", "--output", f"{LONG_NAME}.traineddata")
    compare = ["--compare", f"{LONG_NAME}.traineddata", "--rules", "rules.txt"]
    run("eval", "eng", "lines", *compare, "--report", "lines.html")

    for name, truth in [("right", ROWS), ("short", [*ROWS, MISSED]), ("stained", ROWS[:1]), ("empty", [])]:
        render(ROWS, "--page-size", "1800x600", "--outputbase", f"pages/{name}")
        (folder / f"pages/{name}.gt.txt").write_text("\n".join(truth))
    run("eval", "eng", "pages", "--pages", "--report", "pages.html")

    render(["किताब में पानी है"], "--font", "Noto Sans Devanagari", "--line-images", "marks")
    next((folder / "marks").glob("*.gt.txt")).write_text("कुताब मं पानू हो")
    run("eval", "hin", "marks", "--report", "marks.html")
    return folder


def test_a_wrong_vowel_sign_marks_its_whole_cluster(folder, new_page):
    marks = new_page((folder / "marks.html").as_uri()).locator("mark")
    widths = marks.evaluate_all("marks => marks.map(mark => mark.getBoundingClientRect().width)")
    assert len(widths) >= 6
    assert min(widths) > 5


def test_each_page_has_a_figure_and_shows_what_was_missed_and_invented(folder, new_page):
    page = new_page((folder / "pages.html").as_uri())
    expect(page.locator(".pages td:first-child")).to_have_text([f"pages/{n}.tif" for n in ("stained", "short", "right")])
    expect(page.locator(".page mark.wrong")).to_have_text([ROWS[1]])
    expect(page.locator(".page mark.missed")).to_have_text([MISSED])
    expect(page.locator(".page polygon.invented")).to_be_visible()
    expect(page.locator(".lines li", has_text=MISSED).locator("img")).to_have_count(0)
    expect(page.locator("li", has_text="pages/empty.tif")).to_contain_text("its text is empty")


def test_a_comparison_shows_both_models_and_says_what_was_left_out(folder, new_page):
    page = new_page((folder / "lines.html").as_uri())
    gains = page.locator(".gains", has_text=LONG_NAME)
    expect(gains.locator("li").first.locator("dt")).to_have_text(["truth", "B", "A"])
    expect(gains.locator(".sample").first).to_have_text("à")
    expect(page.locator("li", has_text="lines/broken.png")).to_be_visible()
    expect(page.locator(".fields")).to_contain_text("rules.txt")
    expect(page.locator(".warnings")).to_contain_text("too few")


@pytest.mark.parametrize("name", ["lines.html", "pages.html"])
def test_nothing_overflows_a_phone(folder, new_page, name):
    page = new_page((folder / name).as_uri())
    page.set_viewport_size({"width": 390, "height": 800})
    edges = page.locator("body *").evaluate_all("all => all.map(element => element.getBoundingClientRect().right)")
    assert max(edges) <= 390


def test_print_keeps_the_marks(folder, new_page, tmp_path):
    page = new_page((folder / "lines.html").as_uri())
    expect(page.locator(".lines li").first).to_have_css("display", "list-item")
    (tmp_path / "print.pdf").write_bytes(page.pdf())
    subprocess.run(["pdftoppm", "-r", "50", "-png", "print.pdf", "sheet"], cwd=tmp_path, check=True)
    pixels = np.concatenate([np.asarray(Image.open(sheet).convert("RGB")) for sheet in tmp_path.glob("sheet*")])
    for colour in [(0xBF, 0xE8, 0xC8), (0xFF, 0xC9, 0xC4), (0x1A, 0x62, 0xB8)]:
        assert (np.abs(pixels - np.array(colour)).max(axis=2) <= 2).sum() > 50


def test_a_runs_page_is_true_after_a_kill_a_resume_and_a_stop(folder, new_page, ocrtrain, tmp_path):
    def train(*flags):
        return ocrtrain(tmp_path, "train", folder / "lines", *flags)

    def wait_for(text):
        while not (report.exists() and text in report.read_text()):
            assert run.poll() is None
            time.sleep(0.05)

    assert train("--net-spec", TINY, "--max-lines", "8", "--output", "base").wait() == 0
    report = tmp_path / "run/report.html"
    run = train("--from", "base", "--max-lines", "99000000", "--output", "run", "--checkpoint-every", "1")
    wait_for("Worst lines")
    while not (tmp_path / "run/model.traineddata").exists():
        time.sleep(0.05)
    run.kill()
    run.wait()
    expect(new_page(report.as_uri()).locator("h1 + p")).to_contain_text(re.compile(r"Last heard from at \d{4}-.* UTC"))

    run = train("--output", "run", "--resume")
    wait_for("resumed")
    run.send_signal(signal.SIGINT)
    run.wait()
    page = new_page(report.as_uri())
    expect(page.locator("h1 + p")).to_contain_text("Interrupted")
    expect(page.locator(".lines li").first).to_be_visible()
    expect(page.locator("tr", has_text="resumed")).to_contain_text(re.compile("of a run from .*base"))
