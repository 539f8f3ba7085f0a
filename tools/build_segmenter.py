#!/usr/bin/env python3
"""Trains the built-in line finder again, and puts it into crates/segment.

It learns in equal parts from handwriting, from print, and from two sets of pages that `ocrtrain render` lays out. It needs
the fonts and the Tesseract languages that .ci/run installs. An interrupted build goes on where it stopped.
"""

import argparse
import shutil
import subprocess
from pathlib import Path

BUILT_IN = Path(__file__).parent.parent / "crates/segment/builtin.safetensors"
CROPS = 96_000
LATIN = ["Liberation Serif", "Liberation Sans", "Liberation Mono", "Liberation Serif Italic", "Liberation Serif Bold"]
LATIN += ["Liberation Sans Narrow", "DejaVu Serif", "DejaVu Sans", "Noto Serif", "Noto Serif Italic"]
OLD_STYLE = ["C059", "C059 Italic", "P052", "P052 Italic", "Z003", "URW Bookman", "Nimbus Roman", "Nimbus Mono PS"]
TYPEWRITERS = ["Liberation Mono", "Nimbus Mono PS", "Nimbus Mono PS Bold", "DejaVu Sans Mono"]
CJK = ["Noto Sans CJK SC", "Noto Serif CJK SC", "Noto Serif CJK SC Bold"]
ARABIC = ["Noto Naskh Arabic", "Noto Sans Arabic", "Noto Kufi Arabic", "Noto Naskh Arabic Bold", "DejaVu Sans"]


def noto(script: str) -> list[str]:
    return [f"Noto {style} {script}{weight}" for style in ("Sans", "Serif") for weight in ("", " Bold")]


# Each set has languages, with their numbers of pages and their fonts.
SETS: dict[str, list[tuple[str, int, list[str]]]] = {
    "european": [
        ("eng", 100, LATIN + OLD_STYLE),
        ("fra", 100, LATIN + OLD_STYLE),
        ("deu", 40, TYPEWRITERS + OLD_STYLE[:4]),
        ("ell", 40, LATIN),
        ("rus", 30, LATIN),
    ],
    "other": [
        ("ara", 70, ARABIC),
        ("heb", 30, [*noto("Hebrew"), "DejaVu Sans"]),
        ("hin", 55, noto("Devanagari")),
        ("chi_sim", 55, CJK),
        ("kor", 15, CJK),
        ("tha", 20, noto("Thai")),
        ("amh", 10, noto("Ethiopic")),
        ("kat", 10, noto("Georgian")),
    ],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds hand/train and layout/train")
    parser.add_argument("work", type=Path, help="a folder for the rendered pages and the run")
    parser.add_argument("--ocrtrain", default="ocrtrain")
    args = parser.parse_args()

    for name, languages in SETS.items():
        for seed, (language, pages, fonts) in enumerate(languages):
            if not (args.work / name / f"{language}_{pages:04}.xml").exists():
                flags = [f"--lang={language}", f"--max-pages={pages}", f"--seed={seed}", "--degrade=1"]
                flags += [f"--font={font}" for font in fonts]
                subprocess.run([args.ocrtrain, "render", "--layouts", args.work / name, *flags], check=True)

    inputs = [args.data / "hand/train", args.data / "layout/train", *(args.work / name for name in SETS)]
    flags = [f"--output={args.work / 'run'}", f"--max-crops={CROPS}", "--resume"]
    subprocess.run([args.ocrtrain, "train-segmenter", *inputs, *flags], check=True)
    shutil.copyfile(args.work / "run/segmenter.safetensors", BUILT_IN)


if __name__ == "__main__":
    main()
