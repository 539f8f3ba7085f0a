#!/usr/bin/env python3
"""Checks the rules of docs/architecture.md that the compiler does not, and names every place that breaks one.

Libraries do not print or catch signals, only the front ends use clap, and no files of a crate form a circle.
"""

import graphlib
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = ROOT / "src/cli"
PRINTING = re.compile(r"\b(?:e?print(?:ln)?|dbg)!|\bstd(?:out|err)\(\)|\bsignal_hook\b")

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
        # For each module, the names that it only passes on, with the paths that they come from.
        self.re_exports: dict[Module, dict[str, str]] = {}
        for module, file in self.files.items():
            trees = re.findall(r"^pub(?:\(\w+\))? use ([^;]+);", code_of(file), flags=re.MULTILINE)
            paths = [path for tree in trees for path in expand(tree)]
            self.re_exports[module] = {re.split(r"::| as ", path)[-1]: path.split(" as ")[0] for path in paths}

    def home_of(self, path: str, start: Module) -> Module:
        """The module that defines what `path` names in `start`. A path into another crate stays in `start`."""
        module = start
        for name in path.split("::"):
            if name == "crate":
                module = ()
            elif name == "super":
                module = module[:-1]
            elif (*module, name) in self.files:
                module = (*module, name)
            elif module != start and name in self.re_exports[module]:
                origin = self.home_of(self.re_exports[module][name], module)
                return start if origin == module else origin
            elif name != "self":
                break
        return module

    def uses(self, module: Module) -> set[Module]:
        """The other modules that a module's own code needs. To pass a name on is not to need it."""
        code = re.sub(r"^pub(?:\(\w+\))? use [^;]+;", "", code_of(self.files[module]), flags=re.MULTILINE)
        paths = [path for tree in re.findall(r"^use ([^;]+);", code, flags=re.MULTILINE) for path in expand(tree)]
        paths += re.findall(r"\b\w+(?:::\w+)+", re.sub(r"^use [^;]+;", "", code, flags=re.MULTILINE))
        return {self.home_of(path.split(" as ")[0], module) for path in paths} - {module}

    def circle(self) -> list[Path]:
        try:
            graphlib.TopologicalSorter({module: self.uses(module) for module in self.files}).prepare()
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

    tree = ["cargo", "tree", "--locked", "--package=ocrtrain", "--no-default-features", "--edges=normal"]
    if "clap" in subprocess.run(tree, cwd=ROOT, check=True, capture_output=True, text=True).stdout:
        yield "the library depends on clap"


def main() -> None:
    if found := list(faults()):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
