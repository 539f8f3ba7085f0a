"""Every test runs in Chromium and in Firefox. OCRTRAIN names the program, by default the one of the Rust tests."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

PROGRAM = os.environ.get("OCRTRAIN", Path(__file__).parents[2] / "target/debug/ocrtrain")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def ocrtrain(tmp_path_factory):
    """Starts the program in a folder. The result of `.wait()` is its exit status."""
    environment = {**os.environ, "OCRTRAIN_DEVICE": "cpu", "OCRTRAIN_CACHE": str(tmp_path_factory.mktemp("cache"))}

    def start(folder, *words, **options):
        return subprocess.Popen([PROGRAM, *words], cwd=folder, env=environment, **options)

    return start


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session", params=["chromium", "firefox-esr"])
def browser(request, playwright):
    program = shutil.which(request.param)
    assert program, f"these tests need {request.param}"
    if request.param == "chromium":
        browser = playwright.chromium.launch(executable_path=program)
    else:
        browser = playwright.firefox.launch(executable_path=program, channel="moz-firefox")
    yield browser
    browser.close()


@pytest.fixture
def new_page(browser):
    """Opens tabs that share their storage. An error in a page's script fails the test."""
    context = browser.new_context()
    errors = []

    def new_page(address):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        return page

    yield new_page
    context.close()
    assert not errors


@pytest.fixture
def open_tab(new_page):
    def open_tab(address):
        page = new_page(address)
        expect(page.locator("textarea").first).to_be_focused()
        return page

    return open_tab


class Server:
    """`ocrtrain review` on a folder in which each line is `NAME_001`, and the only one of its page."""

    def __init__(self, ocrtrain, folder):
        self.ocrtrain = ocrtrain
        self.folder = folder
        self.process = None

    def add(self, name, text, confidence=0.5, doubtful=(), size=(600, 40), **more):
        Image.new("L", size, 200).save(self.file(name, "png"))
        self.file(name, "pred.txt").write_text(text + "\n")
        reading = {"text": text, "confidence": confidence, "doubtful": list(doubtful)}
        lines = [{"name": f"{name}_001", "bounds": [0, 0, *size], "reading": reading, **more}]
        record = {"version": 1, "page": name, "fingerprint": "0", "palette": "èéſ", "lines": lines}
        (self.folder / f"{name}.draft.json").write_text(json.dumps(record))

    def file(self, name, suffix):
        return self.folder / f"{name}_001.{suffix}"

    def start(self, *flags):
        self.process = self.ocrtrain(self.folder, "review", ".", "--port", "0", *flags, stdout=subprocess.PIPE)
        return self.process.stdout.readline().decode().strip()

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def truth(self, name):
        file = self.file(name, "gt.txt")
        return file.read_text().rstrip("\n") if file.exists() else None


@pytest.fixture
def server(ocrtrain, tmp_path):
    """Its drafts come in the order unsure, middling, sure."""
    server = Server(ocrtrain, tmp_path)
    server.add("sure", "the last", confidence=0.9)
    server.add("unsure", "tbe first", confidence=0.1, doubtful=[1])
    server.add("middling", "cafe")
    yield server
    server.kill()
