#!/usr/bin/env python3
"""Times ocrtrain beside Tesseract's tools and PyTorch on one folder of lines, and prints one JSON object.

Run it on an idle machine. It needs Tesseract's training programs on PATH, and a Python with torch, numpy and pillow.
All train tesstrain's network. Each peer is given its best setting and is spared its start-up; ocrtrain is timed
as a whole process.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
NETWORK = "[1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c1]"
Command = Sequence[str | Path | int]


@dataclass
class Run:
    seconds: float
    peak_megabytes: float
    output: str


def run(command: Command, threads: int | None = None) -> Run:
    environment = os.environ | ({"OMP_THREAD_LIMIT": str(threads)} if threads else {})
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=errors, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{command[0]} failed: {errors.read()[-500:]}")
        return Run(seconds, usage.ru_maxrss * 1024 / 1e6, output.read())


def stock_extraction(texts: list[Path], work: Path) -> float:
    """Lines a second with one tesseract process for each line, as tesstrain does it."""
    seconds = 0.0
    for index, text in enumerate(texts):
        base = work / f"line{index}"
        base.with_suffix(".png").symlink_to(text.resolve().with_name(text.name.replace(".gt.txt", ".png")))
        label = text.read_text("utf-8-sig").strip()
        base.with_suffix(".box").write_text(f"WordStr 0 0 20000 20000 0 #{label}\n\t 0 0 20000 20000 0\n", "utf-8")
        seconds += run(["tesseract", base.with_suffix(".png"), base, "--psm", "13", "lstm.train"], threads=1).seconds
    return len(texts) / seconds


def stock_training(records: Path, work: Path, threads: int, lines: int) -> float:
    """Lines a second, from the difference between a short run and a longer one."""

    def seconds(iterations: int) -> float:
        command: Command = [
            *("lstmtraining", "--traineddata", records / "starter.traineddata", "--net_spec", NETWORK),
            *("--train_listfile", records / "lstmf.list", "--learning_rate", "0.002"),
            *("--model_output", work / f"stock-{threads}-{iterations}", "--max_iterations", iterations),
        ]
        return run(command, threads).seconds

    return lines / (seconds(10 + lines) - seconds(10))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="NAME.png and NAME.gt.txt pairs")
    parser.add_argument("--ocrtrain", type=Path, default=TOOLS.parent / "target/release/ocrtrain")
    parser.add_argument("--python", default=sys.executable, help="the Python that has torch")
    parser.add_argument("--lines", type=int, default=20000, help="for ocrtrain's default run; half for the others")
    parser.add_argument("--stock-lines", type=int, default=300, help="how many lines Tesseract's tools are timed on")
    args = parser.parse_args()
    texts = sorted(args.folder.glob("*.gt.txt"))
    if not texts:
        sys.exit(f"no .gt.txt files in {args.folder}")

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        extraction = len(texts) / run([args.ocrtrain, "extract", args.folder, "--output", work, "--lstmf"]).seconds
        peer_extraction = stock_extraction(random.Random(0).sample(texts, min(len(texts), args.stock_lines)), work)
        # lstmtraining runs at most one thread for each of an LSTM's four gates.
        thread_counts = range(1, min(4, os.cpu_count() or 1) + 1)
        stock = {threads: stock_training(work, work, threads, args.stock_lines) for threads in thread_counts}
        torch = {}
        for size in (8, 16, 32):
            result = run([args.python, TOOLS / "peers/torch_peer.py", args.folder, "--batch-size", size])
            torch[size] = json.loads(result.output)["lines_per_second"]

        def ours(name: str, lines: int, *flags: str) -> dict[str, float]:
            train: Command = [args.ocrtrain, "train", args.folder, "--net-spec", NETWORK, "--max-lines", lines]
            result = run([*train, "--output", work / name, *flags])
            speed = lines / result.seconds
            return {
                "lines_per_second": round(speed, 1),
                "times_lstmtraining": round(speed / max(stock.values()), 1),
                "times_torch": round(speed / max(torch.values()), 2),
                "peak_megabytes": round(result.peak_megabytes),
            }

        def drop_in(lines: int) -> dict[str, float]:
            """With the flags that tesstrain's Makefile passes."""
            command: Command = [
                *(args.ocrtrain, "compat", "lstmtraining", "--traineddata", work / "starter.traineddata"),
                *("--train_listfile", work / "list.train", "--eval_listfile", work / "list.eval"),
                *("--net_spec", NETWORK, "--learning_rate", "0.002", "--target_error_rate", "0.01"),
                *("--model_output", work / "compat", "--max_iterations", lines),
            ]
            run([args.ocrtrain, "extract", args.folder, "--output", work, "--lstmf", "--held-out", "0.1"])
            speed = lines / run(command).seconds
            return {"lines_per_second": round(speed, 1), "times_lstmtraining": round(speed / max(stock.values()), 1)}

        report = {
            "lstmtraining_by_threads": {threads: round(speed, 1) for threads, speed in stock.items()},
            "torch_by_batch_size": torch,
            "train_batch_16": ours("batch-16", args.lines // 2, "--batch-size", "16", "--augment", "always"),
            "train_defaults": ours("defaults", args.lines),
            "compat_lstmtraining": drop_in(args.lines // 2),
            "extract": {
                "lines_per_second": round(extraction),
                "stock_lines_per_second": round(peer_extraction, 1),
                "times_stock": round(extraction / peer_extraction),
            },
        }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
