#!/usr/bin/env python3
"""Builds the files of a release for Linux, and publishes nothing.

They are the wheel, the source distribution, and an archive of the binary with its man pages and completions. Zig links
the wheel and the binary against an old glibc, so both run on older distributions than this one. Run the script with a
Python that has the packages of tools/release-requirements.txt. The source distribution holds what git tracks.
"""

import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GLIBC = (2, 17)
MACHINE = platform.machine()
TARGET = f"{MACHINE}-unknown-linux-gnu"
MANYLINUX = "manylinux_{}_{}".format(*GLIBC)
COMPLETIONS = {"bash": "ocrtrain.bash", "zsh": "_ocrtrain", "fish": "ocrtrain.fish"}


def run(*command: str | Path) -> str:
    """Runs a command with this Python's tools first on PATH, and returns what it prints."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(command, cwd=ROOT, env=os.environ | {"PATH": path}, stdout=subprocess.PIPE, check=False)
    if result.returncode != 0:
        sys.exit(f"this failed: {' '.join(map(str, command))}")
    return result.stdout.decode()


def check_glibc(name: str, versions: list[tuple[str, str]]) -> None:
    needed = max(((int(major), int(minor)) for major, minor in versions), default=None)
    if needed is None or needed > GLIBC:
        sys.exit(f"{name} needs glibc {needed}, but must run with {GLIBC}")


def build_wheel(folder: Path) -> None:
    run("maturin", "build", "--release", "--zig", "--target", TARGET, "--compatibility", MANYLINUX, "--out", folder)
    (wheel,) = folder.glob("*.whl")
    verdict = " ".join(run("auditwheel", "show", wheel).split())
    check_glibc(wheel.name, re.findall(r'consistent with the following platform tag: "manylinux_(\d+)_(\d+)', verdict))


def build_archive(folder: Path) -> None:
    run("cargo-zigbuild", "zigbuild", "--release", "--locked", "--target", "{}.{}.{}".format(TARGET, *GLIBC))
    metadata = json.loads(run("cargo", "metadata", "--no-deps", "--format-version=1"))
    program = Path(metadata["target_directory"]) / TARGET / "release/ocrtrain"
    check_glibc(program.name, re.findall(r"GLIBC_(\d+)\.(\d+)", run("readelf", "--version-info", program)))

    name = "-".join([*run(program, "--version").split(), TARGET])
    with tempfile.TemporaryDirectory() as scratch:
        content = Path(scratch) / name
        (content / "completions").mkdir(parents=True)
        run("strip", "-o", content / "ocrtrain", program)
        run(program, "man", "--output", content / "man")
        for shell, file in COMPLETIONS.items():
            (content / "completions" / file).write_text(run(program, "completions", shell), encoding="utf-8")
        for file in ("README.md", "LICENSE"):
            shutil.copy(ROOT / file, content)
        shutil.copytree(ROOT / "docs", content / "docs")
        shutil.make_archive(str(folder / name), "gztar", scratch, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--output", metavar="DIR", type=Path, default=ROOT / "dist", help="by default, dist")
    output = parser.parse_args().output

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run("maturin", "sdist", "--out", folder)
        build_wheel(folder)
        build_archive(folder)
        output.mkdir(parents=True, exist_ok=True)
        for file in sorted(folder.iterdir()):
            print(shutil.move(file, output / file.name))


if __name__ == "__main__":
    main()
