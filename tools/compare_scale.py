#!/usr/bin/env python3
"""Times extract and train on large sets beside a small one, and prints one JSON object for each size.

A large set is one folder of hard links that repeat the small one. Run it on an idle Linux machine, with room in the
temporary folder for twice the images of the largest set.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from compare_peers import TOOLS, Command


@dataclass
class Run:
    started: float
    seconds: float
    anonymous_megabytes: float


def watch(command: Command) -> Run:
    """Anonymous memory leaves out mapped files, which the system can drop at any time."""
    with tempfile.TemporaryFile("w+") as output:
        started, peak = time.time(), 0
        process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=output)
        while process.poll() is None:
            rows = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(row.split()[1]) for row in rows if row.startswith("RssAnon"))])
            time.sleep(0.02)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{command[1]} failed: {output.read()[-500:]}")
        return Run(started, time.time() - started, peak * 1024 / 1e6)


def repeat(texts: list[Path], lines: int, folder: Path) -> None:
    folder.mkdir()
    pairs = [(text, text.with_name(text.name.replace(".gt.txt", ".png"))) for text in texts]
    for index in range(lines):
        text, image = pairs[index % len(pairs)]
        os.link(text, folder / f"{index:07}.gt.txt")
        os.link(image, folder / f"{index:07}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lines", type=Path, help="a folder of NAME.png and NAME.gt.txt")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--max-lines", type=int, default=10_000)
    parser.add_argument("--ocrtrain", type=Path, default=TOOLS.parent / "target/release/ocrtrain")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        texts = sorted(shutil.copytree(arguments.lines, work / "small").rglob("*.gt.txt"))
        sizes, extractions = [len(texts), *arguments.sizes], {}
        for size in sizes:
            repeat(texts, size, work / "lines")
            extractions[size] = watch([arguments.ocrtrain, "extract", work / "lines", "--output", work / str(size)])
            shutil.rmtree(work / "lines")
        os.sync()
        # The small set runs first and last, which shows how steady the machine is.
        for size in [*sizes, sizes[0]]:
            run = work / "run"
            flags: Command = ["--output", run, "--max-lines", arguments.max_lines, "--device", "cpu"]
            training = watch([arguments.ocrtrain, "train", work / str(size), *flags])
            first = json.loads((run / "progress.jsonl").read_text().splitlines()[0])
            figures = {
                "lines": size,
                "records_megabytes": (work / str(size) / "lines.arrow").stat().st_size / 1e6,
                "extract_seconds": extractions[size].seconds,
                "extract_anonymous_megabytes": extractions[size].anonymous_megabytes,
                "start_seconds": first["time"] - first["seconds"] - training.started,
                "lines_per_second": json.loads((run / "summary.json").read_text())["lines_per_second"],
                "train_anonymous_megabytes": training.anonymous_megabytes,
            }
            print(json.dumps({key: round(value, 2) for key, value in figures.items()}), flush=True)
            shutil.rmtree(run)


if __name__ == "__main__":
    main()
