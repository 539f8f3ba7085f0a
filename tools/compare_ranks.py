#!/usr/bin/env python3
"""Times training on one thread, on several threads and on as many MPI ranks, and prints one JSON object.

Run it on an idle machine, with an ocrtrain that was built with --features mpi. The three take turns, with the same
total batch.
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from compare_peers import TOOLS, Command, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lines", type=Path)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--max-lines", type=int, default=3000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--ocrtrain", type=Path, default=TOOLS.parent / "target/release/ocrtrain")
    arguments = parser.parse_args()
    flags: Command = ["--device", "cpu", "--augment", "always", "--batch-size", arguments.batch_size]
    train: Command = [arguments.ocrtrain, "train", arguments.lines, "--max-lines", arguments.max_lines, *flags]
    commands: dict[str, Command] = {
        "one": [*train, "--threads", 1],
        "threads": [*train, "--threads", arguments.ranks],
        "ranks": ["mpirun", "-n", arguments.ranks, *train, "--threads", 1],
    }
    rates: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(arguments.repeats):
        for name, command in commands.items():
            with tempfile.TemporaryDirectory() as output:
                run([*command, "--output", output])
                rates[name].append(round(json.loads(Path(output, "summary.json").read_text())["lines_per_second"], 1))
    gains = {name: round(statistics.median(of) / statistics.median(rates["one"]), 2) for name, of in rates.items()}
    print(json.dumps({"lines_per_second": rates, "against_one": gains}))


if __name__ == "__main__":
    main()
