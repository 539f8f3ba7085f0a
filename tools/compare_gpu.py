#!/usr/bin/env python3
"""Checks a GPU, then times ocrtrain on it beside PyTorch on one folder of lines. Prints one JSON object.

It needs the ocrtrain binary, and a Python with torch (built for CUDA), numpy and pillow. ocrtrain's rates include
augmentation and evaluation; PyTorch's include neither.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from compare_peers import TOOLS, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="NAME.png and NAME.gt.txt pairs")
    parser.add_argument("--ocrtrain", type=Path, default=TOOLS.parent / "target/release/ocrtrain")
    parser.add_argument("--python", default=sys.executable, help="the Python that has torch")
    parser.add_argument("--device", default="cuda:0", help="one device, as both programs spell it")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[8, 32, 128, 256])
    parser.add_argument("--seconds", type=int, default=10, help="for each rate")
    args = parser.parse_args()
    if args.device != "cpu":
        print(run([args.ocrtrain, "devices", "--check"]).output, file=sys.stderr)

    ours, torch = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        run([args.ocrtrain, "extract", args.folder, "--output", work])
        train = [args.ocrtrain, "train", work, "--device", args.device, "--augment", "always"]
        for size in args.batch_sizes:
            run([*train, "--output", work / str(size), "--batch-size", size, "--max-time", args.seconds])
            ours[size] = round(json.loads((work / str(size) / "summary.json").read_text())["lines_per_second"], 1)
            peer = [args.python, TOOLS / "peers/torch_peer.py", args.folder, "--device", args.device]
            result = run([*peer, "--batch-size", size, "--seconds", args.seconds])
            torch[size] = json.loads(result.output)["lines_per_second"]
        one_line = min(args.folder.glob("*.gt.txt"))
        one_step = run([*train, "--output", work / "start", "--max-lines", 1, "--eval", one_line]).seconds
    report = {
        "device": args.device,
        "ocrtrain_by_batch_size": ours,
        "torch_by_batch_size": torch,
        "times_torch": round(max(ours.values()) / max(torch.values()), 2),
        "seconds_for_a_run_of_one_step": round(one_step, 2),
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
