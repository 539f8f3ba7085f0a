#!/usr/bin/env python3
"""Checks a GPU, times every LSTM variant on it, and trains on it beside PyTorch. Prints one JSON object.

It needs only this file, the ocrtrain binary and a folder of lines, and stops itself before 8 minutes are up. The
comparison needs a Python with torch, numpy and pillow; without one, the rest is still done. ocrtrain's rates are those of
real runs, with augmentation and evaluation. PyTorch gets its batches ready on the GPU, and uses cuDNN with its defaults.

The exit status is 1 if the check fails or ocrtrain could not finish a step.
"""

import argparse
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unicodedata
from pathlib import Path
from typing import Any

SCRIPT = Path(__file__).resolve()
BUILT = SCRIPT.parent.parent / "target/release/ocrtrain"
# From scratch, and then the shape of Tesseract's stock models for fine-tuning. The most telling come first.
NETWORKS = {
    "balanced": "[1,36,0,1 Ct3,3,16 Mp3,3 Ct3,3,32 Mp2,1 S6,1 Lbx96 Lbx96 O1c1]",
    "fine_tuning": "[1,48,0,1 Ct3,3,16 Mp3,3 Lfys64 Lfx96 Lrx96 Lfx384 O1c1]",
    "default": "[1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c1]",
}
Json = dict[str, Any]


class Runner:
    """Runs commands until the time is up, and keeps a list of those that failed or were left out."""

    def __init__(self, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        self.not_done: dict[str, str] = {}

    def run(self, what: str, *command: object, **variables: str) -> str | None:
        """Returns what the command printed, even if it then failed."""
        left = self.deadline - time.monotonic()
        if left <= 0:
            self.not_done[what] = "there was no time left"
            return None
        print(f"{left:3.0f} s left: {what}", file=sys.stderr)
        try:
            process = subprocess.Popen(
                [str(part) for part in command],
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                env=os.environ | variables,
                start_new_session=True,
            )
        except OSError as error:
            self.not_done[what] = str(error)
            return None
        try:
            output, errors = process.communicate(timeout=left)
        except subprocess.TimeoutExpired:
            self.not_done[what] = "the time ran out"
            return None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            self.not_done[what] = errors.strip().rsplit("\n", 1)[-1]
        return output

    def json(self, what: str, *command: object) -> Any:
        output = self.run(what, *command)
        return json.loads(output) if output else None


class Comparison:
    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args = args
        self.work = work
        self.runner = Runner(args.limit)
        self.peer = Runner(args.limit)
        self.runs = 0

    def train(self, what: str, *flags: object, **variables: str) -> Path:
        self.runs += 1
        output = self.work / str(self.runs)
        command = [self.args.ocrtrain, "train", self.work / "records", "--output", output, "--device", self.args.device]
        self.runner.run(what, *command, *flags, **variables)
        return output

    def rate(self, name: str, start: list[object], size: int, **variables: str) -> float | None:
        flags = ["--batch-size", size, "--max-time", self.args.seconds, "--augment", "always"]
        what = " ".join([f"train {name} in batches of {size}", *variables.values()])
        summary = self.train(what, *start, *flags, **variables) / "summary.json"
        return round(json.loads(summary.read_text())["lines_per_second"], 1) if summary.exists() else None

    def network(self, name: str, has_tf32: bool) -> Json:
        args = self.args
        spec = NETWORKS[name]
        sizes = ",".join(str(size) for size in args.batch_sizes)
        bench = [args.ocrtrain, "bench", "--json", "--device", args.device, "--net-spec", spec, "--batch-sizes", sizes]
        timed = self.runner.json(f"time the variants of {name}", *bench, "--seconds", args.seconds / 20)

        start: list[object] = ["--net-spec", spec]
        if name == "fine_tuning":
            # The speed does not depend on what the starting model has learnt, so an untrained one of that shape will do.
            base = self.train("make a starting model", *start, "--max-lines", 0, "--eval", self.one_line())
            start = ["--from", base, "--rehearsal", 0]
        ours = {size: rate for size in args.batch_sizes if (rate := self.rate(name, start, size))}
        peer = [args.python, SCRIPT, args.folder, "--as-peer", spec, "--device", args.device, "--seconds", args.seconds]
        torch = self.peer.json(f"PyTorch on {name}", *peer, "--batch-sizes", *args.batch_sizes) or {}
        best_size = max(ours, key=lambda size: ours[size], default=None)
        return {
            "ocrtrain_by_batch_size": ours,
            "torch_by_batch_size": torch,
            "times_torch": round(max(ours.values()) / max(torch.values()), 2) if ours and torch else None,
            "best_with_tf32": self.rate(name, start, best_size, OCRTRAIN_MATMUL="tf32") if has_tf32 and best_size else None,
            "bench": timed and timed["devices"],
        }

    def one_line(self) -> Path:
        return min(Path(self.args.folder).glob("*.gt.txt"))

    def report(self) -> Json:
        args = self.args
        check = None
        if args.device != "cpu":
            check = self.runner.json("the whole check", args.ocrtrain, "devices", "--check", "--json", "--device", args.device)
        report: Json = {"device": args.device, "check": check}
        if not self.runner.not_done:
            self.runner.run("read the lines", args.ocrtrain, "extract", args.folder, "--output", self.work / "records")
        if not self.runner.not_done:
            gpu = check["devices"][1] if check else {}
            has_tf32 = gpu.get("kernels") == "cuBLAS" and float(gpu["compute_capability"]) >= 8
            one_step = ["--max-lines", 1, "--eval", self.one_line()]
            # The second run finds the profile that the first one made.
            for key in ("seconds_for_the_first_run_of_one_step", "seconds_for_a_run_of_one_step"):
                started = time.perf_counter()
                finished = (self.train(key.replace("_", " "), *one_step) / "summary.json").exists()
                report[key] = round(time.perf_counter() - started, 2) if finished else None
            networks = {name: self.network(name, has_tf32) for name in args.networks}
            # The figures of tesstrain's network, whose key is "default", stand at the top level.
            report |= networks.pop("default", {}) | networks
        return report | {"not_done": self.runner.not_done | self.peer.not_done}


def torch_layer(item: str, height: int, depth: int) -> tuple[Any, Any, int, int]:
    """One item of VGSL: its weights, its function on [batch, depth, height, width], and its height and depth."""
    import torch
    from torch import nn

    sizes = [int(number) for number in re.findall(r"\d+", item)]
    if item.startswith("Ct"):
        convolution = nn.Conv2d(depth, sizes[2], (sizes[0], sizes[1]), padding="same")
        return convolution, lambda x: torch.tanh(convolution(x)), height, sizes[2]
    if item.startswith("Mp"):
        return None, lambda x: nn.functional.max_pool2d(x, sizes), height // sizes[0], depth
    if item.startswith("S"):
        return None, lambda x: x.flatten(1, 2).unsqueeze(2), 1, depth * height
    lstm = nn.LSTM(depth, sizes[0], bidirectional=item[1] == "b")

    def down_the_columns(x: Any) -> Any:
        last = lstm(x.permute(2, 0, 3, 1).flatten(1, 2))[0][-1]
        return last.unflatten(0, (x.shape[0], -1)).transpose(1, 2).unsqueeze(2)

    def along_the_line(x: Any) -> Any:
        steps = x.squeeze(2).permute(2, 0, 1)
        steps = lstm(steps.flip(0))[0].flip(0) if item[1] == "r" else lstm(steps)[0]
        return steps.permute(1, 2, 0).unsqueeze(2)

    return lstm, down_the_columns if item[2] == "y" else along_the_line, 1, sizes[0] * (1 + lstm.bidirectional)


def torch_rates(args: argparse.Namespace) -> dict[int, float]:
    """Trains the network of --as-peer in PyTorch, and returns the lines a second at each batch size."""
    import numpy as np
    import torch
    from PIL import Image
    from torch import nn

    # PyTorch has no OpenCL, but may reach the same card by CUDA or ROCm.
    device = torch.device(args.device.replace("opencl", "cuda").split(",")[0])
    shape, *items, _ = args.as_peer.strip("[]").split()
    line_height = int(shape.split(",")[1])
    lines = []
    for truth in sorted(args.folder.glob("*.gt.txt")):
        image = Image.open(str(truth).removesuffix(".gt.txt") + ".png").convert("L")
        image = image.resize((round(image.width * line_height / image.height), line_height))
        text = unicodedata.normalize("NFC", truth.read_text("utf-8-sig").strip())
        lines.append((torch.from_numpy(np.asarray(image, np.float32) / 127.5 - 1), text))
    lines.sort(key=lambda line: line[0].shape[1])
    codes = {character: code for code, character in enumerate(sorted({c for _, text in lines for c in text}), 1)}

    weights, functions = nn.ModuleList(), []
    height, depth = line_height, 1
    for item in items:
        module, function, height, depth = torch_layer(item, height, depth)
        weights.extend([module] if module else [])
        functions.append(function)
    output = nn.Linear(depth, len(codes) + 1)
    optimiser = torch.optim.AdamW(weights.append(output).to(device).parameters(), 2e-3, fused=True)

    def prepare(batch: list[tuple[Any, str]]) -> tuple[Any, ...]:
        widest = batch[-1][0].shape[1]
        images = torch.stack([nn.functional.pad(pixels, (0, widest - pixels.shape[1]), value=1) for pixels, _ in batch])
        labels = torch.tensor([codes[character] for _, text in batch for character in text])
        steps = [pixels.shape[1] // 3 for pixels, _ in batch]
        return images.unsqueeze(1).to(device), labels.to(device), steps, [len(text) for _, text in batch]

    def train(batches: list[tuple[Any, ...]], seconds: float) -> float:
        started, trained = time.perf_counter(), 0
        while trained == 0 or time.perf_counter() - started < seconds:
            x, labels, steps, lengths = random.choice(batches)
            for function in functions:
                x = function(x)
            scores = output(x.squeeze(2).permute(2, 0, 1)).log_softmax(-1)
            loss = nn.functional.ctc_loss(scores, labels, steps, lengths, zero_infinity=True)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            trained += len(steps)
        # Reading the loss waits for the GPU.
        loss.item()
        return trained / (time.perf_counter() - started)

    rates = {}
    for size in args.batch_sizes:
        batches = [prepare(lines[first : first + size]) for first in range(0, len(lines), size)]
        train(batches, args.seconds / 3)
        rates[size] = round(train(batches, args.seconds), 1)
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="NAME.png and NAME.gt.txt pairs")
    parser.add_argument("--ocrtrain", type=Path, default=BUILT if BUILT.exists() else shutil.which("ocrtrain") or BUILT)
    parser.add_argument("--python", default=sys.executable, help="the Python that has torch")
    parser.add_argument("--device", default="cuda:0", help="such as cuda:0, opencl:0 or cpu")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[8, 32, 64, 256])
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--seconds", type=float, default=4, help="for each rate")
    parser.add_argument("--limit", type=float, default=460, help="seconds for everything")
    parser.add_argument("--as-peer", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not any(args.folder.glob("*.gt.txt")):
        sys.exit(f"no .gt.txt files in {args.folder}")
    if args.as_peer:
        print(json.dumps(torch_rates(args)))
        return
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(args, Path(folder))
        print(json.dumps(comparison.report(), indent=2))
    sys.exit(1 if comparison.runner.not_done else 0)


if __name__ == "__main__":
    main()
