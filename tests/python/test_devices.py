"""GPUs from Python, on the stand-in CUDA driver and on PoCL. Each case has an interpreter of its own."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def cuda(binary, tmp_path, monkeypatch):
    """Installs the stand-in driver, which `cargo test` builds."""
    Path("lib").mkdir()
    Path("lib/libcuda.so.1").symlink_to(binary.parent / "deps/libstand_in_driver.so")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "lib"))


@pytest.fixture
def train(lines, tiny):
    def code(device):
        keywords = tiny | {"output": "run", "max_lines": 12, "device": device}
        return f"summary = ocrtrain.train({str(lines)!r}, **{keywords!r}); print(summary.device, summary.lines_trained)"

    return code


def test_cuda_trains(cuda, train, python):
    code = f"import ocrtrain; print(*[device.device for device in ocrtrain.devices()]); {train('cuda')}"
    assert python(code, STAND_IN="gpus=1").splitlines() == ["cpu cuda:0", "cuda:0 12"]


def test_a_driver_that_crashes_spares_the_interpreter(cuda, train, python):
    code = f"""
import ocrtrain
print([device.healthy for device in ocrtrain.devices()])
try:
    {train("cuda")}
except ocrtrain.Error as error:
    print(error)
{train("auto")}
"""
    health, error, summary = python(code, STAND_IN="gpus=1,crash=0").splitlines()
    assert (health, summary) == ("[True, False]", "cpu 12")
    assert "crash" in error


def test_opencl_trains(train, python, binary):
    shutil.copy("/etc/OpenCL/vendors/pocl.icd", ".")
    # The Rust tests keep PoCL's compiled kernels here too.
    variables = {"POCL_CACHE_DIR": str(binary.parents[1] / "tmp/pocl"), "OCRTRAIN_PROBE_SECONDS": "900"}
    assert python(f"import ocrtrain; {train('opencl')}", **variables) == "opencl:0 12\n"
