#!/usr/bin/env python3
"""Checks the rules of docs/architecture.md that the compiler does not, and names every place that breaks one.

Libraries do not print or catch signals, only the program needs clap, and no files or folders of a crate form a circle.
"""

import graphlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = ROOT / "src/cli"
PRINTING = re.compile(r"\b(?:e?print(?:ln)?|dbg)!|\bstd(?:out|err)\(\)|\bsignal_hook\b")
USE = re.compile(r"^\s*(?:pub(?:\(\w+\))? )?use ([^;]+);", flags=re.MULTILINE)

# A module's path within its crate. The root is the empty tuple.
Module = tuple[str, ...]


def code_of(file: Path) -> str:
    """The file without its comments and its unit tests."""
    text = file.read_text(encoding="utf-8").split("\n#[cfg(test)]\nmod tests {")[0]
    return re.sub(r"^\s*//.*", "", text, flags=re.MULTILINE)


def expand(tree: str) -> Iterator[str]:
    """Turns `a::{b, c::{d, e}}` into `a::b`, `a::c::d` and `a::c::e`."""
    innermost = re.search(r"([\w:]*)\{([^{}]*)\}", tree)
    if innermost is None:
        yield from (path.strip() for path in tree.split(",") if path.strip())
        return
    paths = [innermost[1] + part.strip() for part in innermost[2].split(",") if part.strip()]
    yield from expand(tree[: innermost.start()] + ", ".join(paths) + tree[innermost.end() :])


class Crate:
    def __init__(self, sources: Path) -> None:
        self.files: dict[Module, Path] = {}
        for file in sorted(sources.rglob("*.rs")):
            parts = file.relative_to(sources).with_suffix("").parts
            self.files[parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts] = file

    def module_of(self, path: str, start: Module) -> Module:
        """The innermost module that `path` names in `start`. A path into another crate stays in `start`."""
        module = start
        for name in path.split("::"):
            if name == "crate":
                module = ()
            elif name == "super":
                module = module[:-1]
            elif (*module, name) in self.files:
                module = (*module, name)
            elif name != "self":
                break
        return module

    def uses(self, module: Module) -> set[Module]:
        """The other modules that a module names. A `mod.rs` needs all those whose items it passes on."""
        code = code_of(self.files[module])
        paths = [path for tree in USE.findall(code) for path in expand(tree)]
        paths += re.findall(r"(?<![$\w:])\w+(?:::\w+)+", USE.sub("", code))
        return {self.module_of(path.split(" as ")[0], module) for path in paths} - {module}

    def circle(self) -> list[Path]:
        """Files or folders that need each other. A folder needs all that its files need outside of it."""
        needs = {module: self.uses(module) for module in self.files}
        for module, others in [(module, list(others)) for module, others in needs.items()]:
            for other in others:
                shared = len(os.path.commonprefix([module, other]))
                if shared < min(len(module), len(other)):
                    needs[module[: shared + 1]].add(other[: shared + 1])
        try:
            graphlib.TopologicalSorter(needs).prepare()
        except graphlib.CycleError as error:
            return [self.files[module] for module in error.args[1]]
        return []


def faults() -> Iterator[str]:
    for sources in [ROOT / "src", *sorted(ROOT.glob("crates/*/src"))]:
        crate = Crate(sources)
        if circle := crate.circle():
            yield "these files form a circle: " + " <- ".join(str(file.relative_to(ROOT)) for file in circle)
        for file in crate.files.values():
            if PROGRAM not in file.parents and (found := PRINTING.search(code_of(file))):
                yield f"{file.relative_to(ROOT)}: a library may not use {found[0]}"

    for package in ["ocrtrain", "ocrtrain-python"]:
        tree = ["cargo", "tree", "--locked", f"--package={package}", "--no-default-features", "--edges=normal"]
        if "clap" in subprocess.run(tree, cwd=ROOT, check=True, capture_output=True, text=True).stdout:
            yield f"{package} depends on clap without the program"


def main() -> None:
    if found := list(faults()):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
