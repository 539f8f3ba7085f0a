#!/usr/bin/env python3
"""Measures what ten times the input costs, for each kind of input that can grow. Prints one JSON object for each.

Run it on an idle Linux machine. The exit status is 1 if time or memory grows more than twelve times.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from compare_peers import TOOLS, Command

NETWORK = "[1,24,0,1 Ct3,3,8 Mp2,2 S12,1 Lbx24 O1c#]"
LINES = 1000
MOST_GROWTH = 12
PAGE = (
    '<PcGts><Page imageFilename="{name}.tif" imageWidth="200" imageHeight="40"><TextLine>'
    '<Coords points="5,5 190,5 190,35 5,35"/><TextEquiv><Unicode>a</Unicode></TextEquiv></TextLine></Page></PcGts>'
)


class Bench:
    """Each case makes an input of some size in the working folder, and returns the commands to measure."""

    def __init__(self, program: Path) -> None:
        self.program = program

    def run(self, arguments: Command) -> tuple[float, float]:
        """Returns the processor's seconds and the peak megabytes."""
        with tempfile.TemporaryFile("w+") as output:
            process = subprocess.Popen([str(part) for part in [self.program, *arguments]], stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                output.seek(0)
                sys.exit(f"{arguments[0]} failed: {output.read()[-500:]}")
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6

    def render(self, lines: int, flags: Command) -> None:
        Path("text").write_text("".join(f"the line with the number {number}\n" for number in range(lines)))
        self.run(["render", "--text", "text", "--keep-line-breaks", *flags])

    def tiff_pages(self, size: int) -> list[Command]:
        self.render(size, ["--page-size", "1000x100", "--margin", 10, "--outputbase", "in/pages"])
        return [["extract", "in", "--output", "out"]]

    def xml_files(self, size: int) -> list[Command]:
        """Each names its image with a wrong type, and that lies in another folder."""
        for folder in ["in/page", "in/images"]:
            Path(folder).mkdir(parents=True)
        for number in range(size):
            Path(f"in/page/{number}.xml").write_text(PAGE.format(name=number))
            Path(f"in/images/{number}.pgm").write_bytes(b"P5 200 40 255\n" + random.randbytes(200 * 40))
        return [["extract", "in", "--output", "out"]]

    def manifest_rows(self, size: int) -> list[Command]:
        """Each row has its own text and its own name for one of a thousand images."""
        for number in range(size):
            image = Path(f"in/{number // 1000}/{number}.pgm")
            if number % 1000 == 0:
                image.parent.mkdir(parents=True)
            if number < 1000:
                image.write_bytes(b"P5 60 12 255\n" + random.randbytes(60 * 12))
            else:
                image.hardlink_to(f"in/0/{number % 1000}.pgm")
        rows = (f"{number // 1000}/{number}.pgm,{number}\n" for number in range(size))
        Path("in/metadata.csv").write_text("file_name,text\n" + "".join(rows))
        return [["extract", "in/metadata.csv", "--output", "out"]]

    def alphabet_characters(self, size: int) -> list[Command]:
        self.render(LINES, ["--line-images", "in"])
        for number, path in enumerate(sorted(Path("in").glob("*.gt.txt"))):
            path.write_text("".join(chr(0x4E00 + (10 * number + place) % size) for place in range(10)))
        train: Command = ["train", "in", "--net-spec", NETWORK, "--max-lines", 200, "--output", "out"]
        return [train, ["eval", "out", "in"]]

    def dictionary_words(self, size: int) -> list[Command]:
        self.render(20, ["--line-images", "in"])
        words = ("".join(random.choices("thelinwumbr", k=random.randint(5, 12))) for _ in range(size))
        Path("words").write_text("\n".join(words))
        return [
            ["train", "in", "--net-spec", NETWORK, "--words", "words", "--max-lines", 0, "--output", "out"],
            ["train", "in", "--from", "out", "--max-lines", 0, "--output", "tuned"],
        ]

    def measure(self, case: Callable[[int], list[Command]], size: int) -> tuple[float, float]:
        random.seed(0)
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            costs = [self.run(command) for command in case(size)]
            os.chdir(TOOLS)
        return sum(seconds for seconds, _ in costs), max(megabytes for _, megabytes in costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ocrtrain", type=Path, default=TOOLS.parent / "target/release/ocrtrain")
    parser.add_argument("--repeats", type=int, default=3, help="the least of so many measurements counts")
    parser.add_argument("--only", metavar="INPUT", help="measure one kind of input, such as manifest_rows")
    arguments = parser.parse_args()
    os.environ["OCRTRAIN_DEVICE"] = "cpu"
    bench = Bench(arguments.ocrtrain.resolve())
    cases = [
        (bench.tiff_pages, 2000),
        (bench.xml_files, 2000),
        (bench.manifest_rows, 100_000),
        (bench.alphabet_characters, 800),
        (bench.dictionary_words, 200_000),
    ]
    if arguments.only not in [None, *(case.__name__ for case, _ in cases)]:
        parser.error(f"there is no input called {arguments.only}")
    worst = 0.0
    for case, size in cases:
        if arguments.only not in (None, case.__name__):
            continue
        small, large = (min(bench.measure(case, count) for _ in range(arguments.repeats)) for count in [size, 10 * size])
        growth = [after / before for before, after in zip(small, large, strict=True)]
        worst = max(worst, *growth)
        figures = {
            "input": case.__name__,
            "sizes": [size, 10 * size],
            "seconds": [round(small[0], 2), round(large[0], 2)],
            "megabytes": [round(small[1]), round(large[1])],
            "time_growth": round(growth[0], 1),
            "memory_growth": round(growth[1], 1),
        }
        print(json.dumps(figures), flush=True)
    sys.exit(int(worst > MOST_GROWTH))


if __name__ == "__main__":
    main()
