#!/usr/bin/env python3
"""Times training from Python beside the binary, and measures the memory of write_records. Prints one JSON object.

Run it on an idle machine, with a Python in which the wheel is installed. The two ways to train take turns.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from compare_pages import measure
from compare_peers import TOOLS, Command

TRAIN = """
import ocrtrain, sys
ocrtrain.train(sys.argv[1], output=sys.argv[2], max_lines=int(sys.argv[3]), device="cpu", callback=lambda event: None)
"""
WRITE = """
import itertools, ocrtrain, pathlib, sys
images = itertools.islice(itertools.cycle(sorted(pathlib.Path(sys.argv[1]).glob("*.png"))), int(sys.argv[3]))
pairs = ((image.read_bytes(), image.with_suffix(".gt.txt").read_text(encoding="utf-8")) for image in images)
ocrtrain.write_records(pairs, sys.argv[2])
"""


def compare_training(program: Path, lines: Path, budget: int, repeats: int, scratch: Path) -> dict[str, object]:
    seconds: dict[str, list[float]] = {"binary": [], "python": []}
    for repeat in range(repeats):
        first, second = (scratch / f"{way}-{repeat}" for way in seconds)
        binary: Command = [program, "train", lines, "--output", first, "--max-lines", budget, "--device", "cpu"]
        seconds["binary"].append(measure(binary)["seconds"])
        seconds["python"].append(measure([sys.executable, "-c", TRAIN, lines, second, budget])["seconds"])
    return {
        "seconds": seconds,
        "ratio": round(statistics.median(seconds["python"]) / statistics.median(seconds["binary"]), 3),
        "same_model": len({model.read_bytes() for model in scratch.glob("*/model.traineddata")}) == 1,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lines", type=Path, help="a folder of PNG files with their .gt.txt")
    parser.add_argument("--max-lines", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--records", type=int, nargs="*", default=[10_000, 100_000], help="the sizes to write")
    parser.add_argument("--ocrtrain", type=Path, default=TOOLS.parent / "target/release/ocrtrain")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        lines = arguments.lines
        training = compare_training(arguments.ocrtrain, lines, arguments.max_lines, arguments.repeats, scratch)
        records = {
            count: measure([sys.executable, "-c", WRITE, lines, scratch / f"{count}.arrow", count])
            for count in arguments.records
        }
    print(json.dumps({"training": training, "write_records": records}))


if __name__ == "__main__":
    main()
