#!/usr/bin/env python3
"""Times draft and align beside Tesseract, their growth with the number of pages, and review. Prints one JSON object.

Run it on an idle machine. BOOK is a folder with the folders `pages` and `text`. Tesseract reads the same pages with one
process on each core. The growth is measured on small rendered pages, each with a text of its own.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compare_peers import TOOLS, Command, run

LINES_ON_A_PAGE = 40


def measure(command: Command) -> dict[str, float]:
    """The wall time of a command, and the peak memory of the largest of its processes."""
    started = time.monotonic()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"this failed: {command}")
    return {"seconds": round(time.monotonic() - started, 2), "peak_mb": usage.ru_maxrss // 1024}


def against_tesseract(program: Path, book: Path, model: str, scratch: Path) -> dict[str, float]:
    started = time.monotonic()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        commands: list[Command] = [["tesseract", page, "-", "-l", model] for page in sorted(book.glob("pages/*"))]
        list(pool.map(measure, commands))
    figures = {"tesseract_seconds": round(time.monotonic() - started, 2)}
    jobs: dict[str, Command] = {"draft": [], "align": ["--text", book / "text"]}
    for job, flags in jobs.items():
        figure = measure([program, job, book / "pages", *flags, "--model", model, "--output", scratch / job])
        figures[f"{job}_ratio"] = round(figure["seconds"] / figures["tesseract_seconds"], 2)
        figures[f"{job}_peak_mb"] = figure["peak_mb"]
    return figures


def align_rendered_pages(program: Path, pages: int, scratch: Path) -> dict[str, float]:
    words = (TOOLS.parent / "langdata/eng/eng.wordlist").read_text(encoding="utf-8").split()
    text = scratch / f"{pages}.txt"
    text.write_text(" ".join(random.Random(0).choices(words, k=20 * pages)), encoding="utf-8")
    layout: Command = ["--page-size", "700x200", "--margin", 30, "--resolution", 150, "--max-pages", pages]
    run([program, "render", "--text", text, "--outputbase", text.with_suffix(""), *layout])
    output = scratch / f"lines-{pages}"
    figures = measure([program, "align", text.with_suffix(".tif"), "--text", text, "--model", "eng", "--output", output])
    return figures | {"pages": len(list(output.glob("*.json"))), "aligned": len(list(output.glob("*.gt.txt")))}


def open_for_review(program: Path, lines: int, image: Path, scratch: Path) -> dict[str, float]:
    """The time from starting the server to having its first lines."""
    folder = scratch / "review"
    folder.mkdir()
    draw = random.Random(0)
    text = "les deux étoiles qui illuminent ma nuit embaumée ."
    for page in range(lines // LINES_ON_A_PAGE):
        copy = scratch / f"{page}.png"
        copy.write_bytes(image.read_bytes())
        records = []
        for line in range(LINES_ON_A_PAGE):
            name = f"{page}_{line:03}"
            (folder / f"{name}.png").hardlink_to(copy)
            (folder / f"{name}.pred.txt").write_text(text, encoding="utf-8")
            reading = {"text": text, "confidence": draw.random(), "doubtful": [3, 17]}
            records.append({"name": name, "bounds": [0, 0, 9, 9], "reading": reading})
        record = {"version": 1, "page": "", "fingerprint": "", "palette": "é", "lines": records}
        (folder / f"{page}.draft.json").write_text(json.dumps(record))
    os.sync()

    started = time.monotonic()
    with subprocess.Popen([program, "review", folder, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(server.stdout.readline().strip() + "lines?list=drafts").read()
        seconds = time.monotonic() - started
        server.terminate()
    listing = measure(["ls", "-f", folder])["seconds"]
    return {"lines": lines, "seconds": round(seconds, 2), "seconds_of_ls": listing}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("book", type=Path)
    parser.add_argument("--model", default="fra")
    parser.add_argument("--pages", type=int, nargs="*", default=[100, 1000], help="the sizes for the growth")
    parser.add_argument("--review-lines", type=int, default=100_000)
    parser.add_argument("--ocrtrain", type=Path, default=TOOLS.parent / "target/release/ocrtrain")
    arguments = parser.parse_args()
    program = arguments.ocrtrain.resolve()
    os.environ["OMP_THREAD_LIMIT"] = "1"
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        book = against_tesseract(program, arguments.book, arguments.model, scratch)
        growth = [align_rendered_pages(program, pages, scratch) for pages in arguments.pages]
        image = min(scratch.glob("draft/*.png"), key=lambda file: file.stat().st_size)
        review = open_for_review(program, arguments.review_lines, image, scratch)
    print(json.dumps({"book": book, "growth": growth, "review": review}))


if __name__ == "__main__":
    main()
