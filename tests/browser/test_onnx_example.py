"""The example that reads lines in a page, with onnxruntime-web."""

import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]


@pytest.fixture
def address():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=ROOT / "examples/web")) as web:
        Thread(target=web.serve_forever).start()
        yield f"http://127.0.0.1:{web.server_port}/"
        web.shutdown()


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
@pytest.mark.parametrize(("model", "data"), [("frk", "fraktur"), ("ara", "arabic")])
def test_the_page_reads_as_recognize_does(ocrtrain, new_page, address, tmp_path, model, data):
    images = sorted((ROOT.parent / "shared/data" / data).glob("eval/*.png"))[:3]
    assert ocrtrain(tmp_path, "export", model, "--output", "model.onnx").wait() == 0
    assert ocrtrain(tmp_path, "export", model, "--float", "--output", "float.traineddata").wait() == 0
    words = ["recognize", "float.traineddata", "--language-model=none", *images]
    output, _ = ocrtrain(tmp_path, *words, stdout=subprocess.PIPE).communicate()
    readings = output.decode().splitlines()
    assert len(readings) == 3

    page = new_page(address)
    page.get_by_label("Model").set_input_files(tmp_path / "model.onnx")
    page.get_by_label("Line images").set_input_files(images)
    expect(page.locator("li")).to_have_text(readings)
