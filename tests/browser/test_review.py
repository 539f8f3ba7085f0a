"""The review page in Chromium, worked from the keyboard. OCRTRAIN names the program, by default the one of the tests."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

PROGRAM = os.environ.get("OCRTRAIN", Path(__file__).parents[2] / "target/debug/ocrtrain")
HOSTILE = "</textarea><script>document.title='run'</script><img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.port = "0"
        self.process = None

    def add(self, name, text, confidence=0.5, doubtful=(), size=(600, 40)):
        Image.new("L", size, 200).save(self.folder / f"{name}_001.png")
        (self.folder / f"{name}_001.pred.txt").write_text(text + "\n")
        reading = {"text": text, "confidence": confidence, "doubtful": list(doubtful)}
        lines = [{"name": f"{name}_001", "bounds": [0, 0, *size], "reading": reading}]
        record = {"version": 1, "page": name, "fingerprint": "0", "palette": "èéſ", "lines": lines}
        (self.folder / f"{name}.draft.json").write_text(json.dumps(record))

    def start(self):
        self.process = subprocess.Popen([PROGRAM, "review", self.folder, "--port", self.port], stdout=subprocess.PIPE)
        address = self.process.stdout.readline().decode().strip()
        self.port = address.rstrip("/").rsplit(":", 1)[1]
        return address

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def truth(self, name):
        file = self.folder / f"{name}_001.gt.txt"
        return file.read_text().rstrip("\n") if file.exists() else None


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "these tests need chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path)
    server.add("sure", "the last", confidence=0.9)
    server.add("unsure", "tbe first", confidence=0.1, doubtful=[1])
    server.add("middling", "cafe")
    yield server
    server.kill()


@pytest.fixture
def open_tab(browser):
    context = browser.new_context()
    errors = []

    def open_tab(address):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        expect(page.locator("textarea").first).to_be_focused()
        return page

    yield open_tab
    context.close()
    assert not errors


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def expect_states(page, *states):
    expect(page.locator(".state")).to_have_text(list(states))


def test_a_correction_survives_a_reload_and_a_restart(server, open_tab):
    page = open_tab(server.start())
    expect(page.locator("mark")).to_have_text(["b"])
    press(page, "Tab", "h", "Enter")
    expect_states(page, "Saved", "", "")
    assert server.truth("unsure") == "the first"

    press(page, "End", "s")
    page.reload()
    expect(page.locator("textarea").first).to_have_value("cafes")
    expect(page.locator("textarea").first).to_be_focused()
    expect(page.locator("#done b")).to_have_text("1")

    server.kill()
    press(page, "Enter")
    expect_states(page, "Not saved", "")
    expect(page.locator("#failure")).to_contain_text("the server does not answer")
    address = server.start()
    press(page, "Enter")
    expect_states(page, "Saved", "")
    expect(page.locator("#failure")).to_be_hidden()
    assert [server.truth(name) for name in ("unsure", "middling", "sure")] == ["the first", "cafes", None]
    expect(open_tab(address + "?list=done").locator("textarea").first).to_have_value("the first")


def test_a_stale_tab_is_told_and_overwrites_nothing(server, open_tab):
    address = server.start()
    first, second = open_tab(address), open_tab(address)
    press(first, "End", "1", "Enter")
    expect_states(first, "Saved", "", "")
    press(second, "End", "2", "Enter")
    expect(second.locator("#failure")).to_contain_text("changed elsewhere")
    expect(second.locator(".other").first).to_have_text("On disk now: tbe first1")
    expect(second.locator("textarea").first).to_have_value("tbe first2")
    assert server.truth("unsure") == "tbe first1"


def test_skipping_marking_and_undoing(server, open_tab):
    page = open_tab(server.start())
    press(page, "ArrowDown", "Control+d", "Enter")
    expect_states(page, "", "Unusable", "Saved")
    assert (server.folder / "middling_001.unusable").exists()
    assert server.truth("sure") == "the last"
    press(page, "Control+z", "Control+z")
    expect_states(page, "", "", "")
    expect(page.locator("#drafts b")).to_have_text("3")
    assert not [*server.folder.glob("*.gt.txt"), *server.folder.glob("*.unusable")]


def test_hard_characters_are_typed_without_a_mouse(server, open_tab):
    page = open_tab(server.start())
    press(page, "ArrowDown", "End", "Control+e", "Control+e", "Control+k", "s", "Enter", "Enter")
    expect_states(page, "", "Saved", "")
    assert server.truth("middling") == "caféſ"


def test_markup_stays_text(server, open_tab):
    name = "<img src=x onerror=alert(2)> & #"
    server.add(name, HOSTILE, confidence=0, doubtful=range(5, 25))
    page = open_tab(server.start())
    press(page, "Enter")
    expect_states(page, "Saved", "", "", "")
    expect(page.locator(".name").first).to_have_text(f"{name}_001")
    expect(page.locator("img").first).to_have_js_property("naturalWidth", 600)
    expect(page.locator("main script, [onerror]")).to_have_count(0)
    assert server.truth(name) == HOSTILE


def test_text_runs_as_its_image_does(server, open_tab):
    server.add("arabic", "كتاب جديد", confidence=0)
    server.add("chinese", "春天来了", confidence=1, size=(40, 300))
    page = open_tab(server.start())
    expect(page.locator("textarea").first).to_have_css("direction", "rtl")
    expect(page.locator("textarea").nth(1)).to_have_css("direction", "ltr")
    expect(page.locator("textarea").last).to_have_css("writing-mode", "vertical-rl")


def test_more_lines_arrive_as_they_are_needed(server, open_tab):
    for number in range(40):
        server.add(f"more{number}", "text")
    page = open_tab(server.start())
    expect(page.locator("li")).to_have_count(30)
    press(page, *["ArrowDown"] * 20)
    expect(page.locator("li")).to_have_count(43)
