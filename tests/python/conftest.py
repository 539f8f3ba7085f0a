"""The tests of the installed Python package. OCRTRAIN names cargo's binary, by default the one of the Rust tests."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import ocrtrain
import pytest

ROOT = Path(__file__).parents[2]
TEXTS = ["the quick brown fox", "jumps over", "a lazy dog", "seven times seven", "is forty nine", "or so"]


@pytest.fixture(autouse=True)
def own_machine(tmp_path, monkeypatch):
    """Every test has an empty folder, and sees none of the machine's GPUs or settings."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("OCRTRAIN_", "OCL_", "CUDA_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OCRTRAIN_DEVICE", "cpu")
    monkeypatch.setenv("OCRTRAIN_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))


@pytest.fixture(autouse=True, scope="session")
def ctrl_c():
    """A shell starts its background jobs with Ctrl-C ignored, and then a test that waits for it would never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def binary():
    return Path(os.environ.get("OCRTRAIN", ROOT / "target/debug/ocrtrain"))


@pytest.fixture(scope="session")
def command():
    """The command that pip has installed."""
    return Path(sys.executable).with_name("ocrtrain")


@pytest.fixture(scope="session")
def lines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("material")
    (folder / "text.txt").write_text("\n".join(TEXTS))
    settings = {"font": "DejaVu Sans", "keep_line_breaks": True, "resolution": 150}
    ocrtrain.render(text=folder / "text.txt", line_images=folder / "lines", **settings)
    return folder / "lines"


@pytest.fixture(scope="session")
def pairs(lines):
    return [(image, image.with_suffix(".gt.txt").read_text().strip()) for image in sorted(lines.glob("*.png"))]


@pytest.fixture
def tiny():
    """The keywords for a network that trains in no time."""
    return {"net_spec": "[1,12,0,1Ct3,3,3Mp3,3Lfys4Lbx5O1c1]", "batch_size": 6}


@pytest.fixture
def python():
    """Runs code in an interpreter of its own, and returns what it prints."""

    def run(code, **variables):
        result = subprocess.run(
            [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True, check=False
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run
