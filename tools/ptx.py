#!/usr/bin/env python3
"""Compiles the GPU kernels to the PTX that the binary embeds. It needs no GPU: pip install -r tools/requirements.txt"""

import argparse
import ctypes
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

CRATES = Path(__file__).resolve().parent.parent / "crates"
KERNELS = CRATES / "gpu/kernels"
PTX = CRATES / "cuda/kernels/kernels.ptx"
# What the other files build on.
FIRST = ("portable.c", "common.c", "lstm.c", "windows.c")
NVIDIA = Path(sysconfig.get_path("purelib")) / "nvidia"
ARCHITECTURES = (61, 70, 75, 80, 86, 89, 90, 100, 120)


def compile_kernels() -> str:
    files = [KERNELS / name for name in FIRST] + sorted(file for file in KERNELS.glob("*.c") if file.name not in FIRST)
    source = "".join(f'#line 1 "{file.name}"\n{file.read_text()}' for file in files)
    libraries = NVIDIA / "cuda_nvrtc/lib"
    ctypes.CDLL(str(libraries / "libnvrtc-builtins.so.11.8"))
    nvrtc = ctypes.CDLL(str(libraries / "libnvrtc.so.11.2"))
    program = ctypes.c_void_p()

    def fetch(what: str) -> str:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernels.cu", 0, None, None)
    # Without --fmad=false, two LSTM variants could have different products fused, and so give different bits.
    options = [f"--gpu-architecture=compute_{ARCHITECTURES[0]}".encode(), b"--std=c++17", b"--fmad=false"]
    failed = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    if failed or fetch("ProgramLog").strip():
        sys.exit(fetch("ProgramLog"))
    return fetch("PTX")


def assemble(architecture: int) -> None:
    command = [str(NVIDIA / "cuda_nvcc/bin/ptxas"), "-v", f"-arch=sm_{architecture}", "-o", os.devnull, str(PTX)]
    report = subprocess.run(command, check=False, capture_output=True, text=True)
    spills = [int(count) for count in re.findall(r"(\d+) bytes (?:spill|stack frame)", report.stderr)]
    if report.returncode or not spills or any(spills):
        kernels = report.stderr.split("Compiling entry function")
        faulty = [text for text in kernels if " 0 bytes stack frame, 0 bytes spill stores" not in text]
        sys.exit(f"sm_{architecture} does not assemble without spills:\n{''.join(faulty)}")
    registers = max(int(count) for count in re.findall(r"Used (\d+) registers", report.stderr))
    print(f"sm_{architecture}: no spills, at most {registers} registers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing: compare, and assemble for every GPU")
    args = parser.parse_args()
    ptx = compile_kernels()
    if not args.check:
        PTX.write_text(ptx)
        return
    if ptx != PTX.read_text():
        sys.exit(f"{PTX} does not match its source; run {sys.argv[0]}")
    for architecture in ARCHITECTURES:
        assemble(architecture)


if __name__ == "__main__":
    main()
