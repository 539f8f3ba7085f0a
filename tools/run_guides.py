#!/usr/bin/env python3
"""Runs the commands of the guides, and fails if one fails or no longer prints what its guide shows.

In a `console` block, a line that starts with `$ ` is a command, and it goes on in the next line if it ends in a
backslash. The lines after it show its output, with standard error mixed in. Those lines must occur in the real output,
one directly after the other. A line that is only `...` stands for any number of lines, and `...` within a line stands
for any text. Output may also be left out before the first line and after the last. Numbers, and whatever else depends
on the machine or the clock, may differ. A block that opens with `LANGUAGE title="NAME"` is saved as the file NAME.
Blocks of any other kind are neither run nor checked.

Each guide runs in a scratch folder that holds the files which the guides take their reader to have. The run needs
Tesseract with `fra`, `frk` and `kat`, the Liberation and DSEG fonts, ImageMagick, poppler, PoCL, GNU make, the scans
in ../shared/data, the Python package and those of tools/requirements.txt in this Python, and `npm ci` in tools.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow.parquet
from draw_displays import FONT as DISPLAY_FONT
from draw_displays import draw_displays
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
SCANS = ROOT.parent / "shared/data/fraktur"
HAND = ROOT.parent / "shared/data/hand"
BOOK = ROOT.parent / "shared/data/book"
FONTS = Path("/usr/share/fonts/truetype/liberation")
POCL = Path("/etc/OpenCL/vendors/pocl.icd")

NODE_MODULES = ROOT / "tools/node_modules"

SCANS_GUIDE = "scans.md"
HANDWRITING_GUIDE = "handwriting.md"
# This guide's own commands check what its model reads, so it always has its full budget.
DISPLAY_GUIDE = "display.md"
DISPLAYS = 200

FILE_BLOCK = re.compile(r'^```\w+ title="(.+?)"\n(.*?)^```', flags=re.MULTILINE | re.DOTALL)
PROMPT = "$ "
GAP = "..."
# The examples are not built again: those beside the program are run, which `cargo test` has built.
EXAMPLE = re.compile(r"^cargo run --release --example (\w+) --")
BUDGET = re.compile(r"(--max-lines[ =]|max_lines=|--max_iterations[ =]|MAX_ITERATIONS=|--example train -- .* )(\d+)")
# Every budget is divided by the same number, so that a larger budget stays larger and still resumes a run.
BUDGET_DIVISOR = 50
# A short run spends most of its time on reading its held-out lines, so it gets fewer of those too.
FEWER_HELD_OUT = {"ocrtrain train lines/ ": "--held-out 0.02", "make ": "RATIO_TRAIN=0.98"}

# The parts of a line that may differ from what a guide shows. Where several could match, the first one counts.
VARIABLE_PARTS = {
    "gap": re.escape(GAP),
    "why_cuda_is_missing": r"(?:(?<=unavailable: )|(?<=cuda: )|(?<=CUDA: )).+",
    "processor": r"(?<=  )[^, ][^,]*(?=, \d+ threads?,)",
    "pocl_device": r"\b(?:pthread|cpu)-[^,]+",
    "pocl_version": r"(?<=Portable Computing Language )[^,]+",
    "lstm_variant": r"(?<=\d )(?:general|resident|columns|stepwise)\b",
    "comparison": r"(?<=\): )(?:better|worse|no clear difference)$",
    "duration": r"\d+ h \d+ min\b|(?:\d+ min )?\d+ s\b",
    "threads": r"\d+ threads?\b",
    "instruction_set": r"\b(?:avx512|avx2|neon|portable)\b",
    "number": r"(?<![\w.])[-+]?\d+(?:[.,]\d+)*",
    "spaces": r" +",
}
VARIABLE_PART = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in VARIABLE_PARTS.items()))


class Failure(Exception):
    """A guide does not do what it says."""


@dataclass
class ShownLine:
    """A line of output in a guide."""

    index: int
    text: str

    def rewritten_from(self, real: str) -> str | None:
        """This line with the numbers and other variable parts of the real one, or None if the two do not match."""
        pattern = ""
        template = ""
        position = 0
        for number, part in enumerate(VARIABLE_PART.finditer(self.text)):
            fixed = self.text[position : part.start()]
            position = part.end()
            pattern += re.escape(fixed)
            template += fixed.replace("\\", "\\\\")
            if part.lastgroup == "gap":
                pattern += ".*"
                template += GAP
            else:
                pattern += f"(?P<part{number}>{VARIABLE_PARTS[str(part.lastgroup)]})"
                template += f"\\g<part{number}>"
        pattern += re.escape(self.text[position:])
        template += self.text[position:].replace("\\", "\\\\")
        match = re.fullmatch(pattern, real.rstrip())
        return match.expand(template) if match else None


@dataclass
class Command:
    """A command in a guide, with the passages of its output that stand between the `...` lines."""

    index: int
    text: str
    passages: list[list[ShownLine]] = field(default_factory=lambda: [[]])


def parse(lines: list[str]) -> list[Command]:
    commands: list[Command] = []
    command = None
    in_console = False
    for index, line in enumerate(lines):
        if line.startswith("```"):
            in_console = line == "```console"
            command = None
        elif not in_console:
            continue
        elif command and command.text.endswith("\\"):
            command.text += "\n" + line
        elif line.startswith(PROMPT):
            command = Command(index, line.removeprefix(PROMPT))
            commands.append(command)
        elif command is None:
            raise Failure(f"line {index + 1}: a console block must begin with a command")
        elif line == GAP:
            command.passages.append([])
        else:
            command.passages[-1].append(ShownLine(index, line))
    return commands


def match_beginning(passage: list[ShownLine], output: list[str]) -> dict[int, str]:
    """Rewrites the lines of a passage from the first lines of the output, for as long as they match."""
    rewritten = {}
    for shown, real in zip(passage, output, strict=False):
        text = shown.rewritten_from(real)
        if text is None:
            break
        rewritten[shown.index] = text
    return rewritten


def compare(command: Command, output: list[str]) -> dict[int, str]:
    """Checks the shown output against the real one. Returns each shown line as it really was, by its index."""
    rewritten: dict[int, str] = {}
    for passage in command.passages:
        attempts = [match_beginning(passage, output[start:]) for start in range(len(output) + 1)]
        best = max(attempts, key=len)
        if len(best) < len(passage):
            missing = passage[len(best)]
            raise Failure(f"line {missing.index + 1} is not in the output at its place:\n{missing.text}")
        rewritten.update(best)
        output = output[attempts.index(best) + len(passage) :]
    return rewritten


def copy_lines(source: Path, target: Path, step: int) -> None:
    """Copies every `step`th line, so that the copy has some lines of every book."""
    images = sorted(source.glob("*.png"))
    if not images:
        raise Failure(f"the guides need the scans in {source}")
    target.mkdir()
    for image in images[::step]:
        shutil.copy(image, target)
        shutil.copy(image.with_suffix(".gt.txt"), target)


def add_book(folder: Path, *, full: bool) -> None:
    """Adds a PDF with its text, and other pages with theirs. Unless the run is full, there are fewer pages."""
    first, *others = (Image.open(page) for page in sorted(BOOK.glob("train/pages/*"))[: None if full else 4])
    first.save(folder / "book.pdf", save_all=True, append_images=others, resolution=300, quality=95)
    (folder / "book.txt").write_bytes(b"".join(text.read_bytes() for text in sorted(BOOK.glob("train/text/*"))))
    (folder / "test-pages").mkdir()
    for page in sorted(BOOK.glob("eval/pages/*"))[: None if full else 1]:
        shutil.copy(page, folder / "test-pages")
        shutil.copy(BOOK / f"eval/text/{page.stem}.txt", folder / "test-pages")


def add_handwriting(folder: Path, *, full: bool) -> None:
    """Adds transcribed pages, others to test on, and a PDF of those. Unless the run is full, there are fewer pages."""
    for part, name, step in [("train", "pages", 4), ("eval", "test-pages", 12)]:
        (folder / name).mkdir()
        for page in sorted(HAND.glob(f"{part}/*.jpg"))[:: 1 if full else step]:
            shutil.copy(page, folder / name)
            shutil.copy(page.with_suffix(".xml"), folder / name)
    first, *others = (Image.open(page) for page in sorted(folder.glob("test-pages/*.jpg")))
    first.save(folder / "letters.pdf", save_all=True, append_images=others, resolution=150, quality=95)


def add_parquet(lines: Path, file: Path) -> None:
    rows = [
        {"image": {"bytes": image.read_bytes()}, "text": image.with_suffix(".gt.txt").read_text(encoding="utf-8")}
        for image in sorted(lines.glob("*.png"))
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file)


def add_readers_files(guide: Path, folder: Path, *, full: bool) -> None:
    for name, content in FILE_BLOCK.findall(guide.read_text(encoding="utf-8")):
        (folder / name).write_text(content if full else shrink(content), encoding="utf-8")
    if guide.name == SCANS_GUIDE:
        add_book(folder, full=full)
        return
    if guide.name == HANDWRITING_GUIDE:
        add_handwriting(folder, full=full)
        return
    if guide.name == DISPLAY_GUIDE:
        draw_displays(folder / "displays", DISPLAYS)
        shutil.copy(DISPLAY_FONT, folder)
        (folder / "node_modules").symlink_to(NODE_MODULES)
        return

    copy_lines(SCANS / "train", folder / "lines", step=4)
    add_parquet(folder / "lines", folder / "lines.parquet")
    # The guides only score models on these lines, and never train on them.
    copy_lines(SCANS / "eval", folder / "test-lines", step=3)
    shutil.copytree(FONTS, folder / "fonts")
    shutil.copy(ROOT / "langdata/eng/eng.training_text", folder / "corpus.txt")
    shutil.copy(ROOT / "langdata/eng/eng.wordlist", folder / "words.txt")
    shutil.copy(ROOT / "Makefile", folder)
    shutil.copy(min((folder / "test-lines").glob("*.png")), folder / "line.png")
    (folder / "examples").symlink_to(ROOT / "examples")


def environment(program: Path, scratch: Path) -> dict[str, str]:
    """Puts the program on PATH, and hides the machine's own GPUs, fonts and settings."""
    for folder in ["bin", "vendors"]:
        (scratch / folder).mkdir()
    (scratch / "bin/ocrtrain").symlink_to(program)
    shutil.copy(POCL, scratch / "vendors")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("OCRTRAIN", "MAKE", "OCL_"))}
    return variables | {
        "PATH": os.pathsep.join([str(scratch / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "OCRTRAIN_CACHE": str(scratch / "cache"),
        "CUDA_VISIBLE_DEVICES": "",
        "OCL_ICD_VENDORS": str(scratch / "vendors"),
        # The OpenCL tests keep PoCL's compiled kernels here too, so they are compiled only once.
        "POCL_CACHE_DIR": str(ROOT / "target/tmp/pocl"),
        "FONTCONFIG_FILE": str(ROOT / "tests/support/no-fonts.conf"),
        "OMP_THREAD_LIMIT": "1",
        "LC_ALL": "C.UTF-8",
    }


def shrink(command: str) -> str:
    for beginning, setting in FEWER_HELD_OUT.items():
        if command.startswith(beginning):
            command = f"{beginning}{setting} {command.removeprefix(beginning)}"
    return BUDGET.sub(lambda budget: f"{budget[1]}{max(int(budget[2]) // BUDGET_DIVISOR, 1)}", command)


def run_commands(guide: Path, commands: list[Command], program: Path, *, full: bool) -> dict[int, str]:
    """Runs and checks the commands of one guide. Returns each shown line as it really was, by its index."""
    rewritten: dict[int, str] = {}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        variables = environment(program, scratch)
        folder = scratch / "work"
        folder.mkdir()
        add_readers_files(guide, folder, full=full)
        # Each command gets a shell of its own, so the variables that earlier commands exported are set again.
        exports: list[str] = []
        for command in commands:
            text = command.text if full else shrink(command.text)
            text = EXAMPLE.sub(lambda example: shlex.quote(str(program.parent / "examples" / example[1])), text)
            started = time.monotonic()
            result = subprocess.run(
                ["bash", "-e", "-o", "pipefail", "-c", "\n".join([*exports, text])],
                cwd=folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                check=False,
            )
            print(f"{time.monotonic() - started:6.1f} s  {text.splitlines()[0]}", flush=True)
            if text.startswith("export "):
                exports.append(text)
            try:
                if result.returncode != 0:
                    raise Failure(f"line {command.index + 1}: the command's exit status is {result.returncode}")
                rewritten.update(compare(command, result.stdout.splitlines()))
            except Failure as failure:
                raise Failure(f"{failure}\n\nThe real output is:\n{PROMPT}{text}\n{result.stdout}") from None
    return rewritten


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("guides", metavar="GUIDE", type=Path, nargs="*", help="by default, all of docs/guides")
    parser.add_argument("--ocrtrain", metavar="PATH", type=Path, required=True, help="the program to run")
    parser.add_argument("--full", action="store_true", help="train with the guides' budgets, and not with small ones")
    parser.add_argument("--update", action="store_true", help="write the real numbers into the guides; implies --full")
    arguments = parser.parse_args()
    if not arguments.ocrtrain.is_file():
        parser.error(f"{arguments.ocrtrain} is not a file")

    commands_run = 0
    failures = 0
    for guide in arguments.guides or sorted(ROOT.glob("docs/guides/*.md")):
        try:
            lines = guide.read_text(encoding="utf-8").splitlines()
            commands = parse(lines)
            if not commands:
                continue
            print(guide.name, flush=True)
            full = arguments.full or arguments.update or guide.name == DISPLAY_GUIDE
            rewritten = run_commands(guide, commands, arguments.ocrtrain.resolve(), full=full)
            commands_run += len(commands)
            if arguments.update:
                updated = [rewritten.get(index, line) for index, line in enumerate(lines)]
                guide.write_text("\n".join(updated) + "\n", encoding="utf-8")
        except (Failure, OSError) as failure:
            print(f"{guide}: {failure}", file=sys.stderr)
            failures += 1
    if failures:
        sys.exit(f"{failures} of the guides failed")
    if commands_run == 0:
        sys.exit("no guide has a command to run")


if __name__ == "__main__":
    main()
