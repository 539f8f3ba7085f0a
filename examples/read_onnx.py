#!/usr/bin/env python3
"""Prints the text of each line image, with a model from `ocrtrain export --format onnx`.

Usage: read_onnx.py MODEL IMAGE...

It needs only onnxruntime, numpy and pillow.
"""

import json
import math
import re
import sys
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image, ImageOps

Codes = tuple[int, ...]

LEAST_PROBABILITY = math.exp(-20)
# How many paths are followed from one step to the next.
BEAM = 24
# One letter for each of Unicode's bidirectional classes that is not neutral.
CLASS_LETTERS = {"L": "L", "R": "R", "AL": "A", "EN": "E", "AN": "N", "ES": "S", "ET": "T", "CS": "C", "NSM": "M"}


class State(NamedTuple):
    """Where a path is. The run of a code has an optional rise, one or more peaks, and an optional fall."""

    phase: str
    code: int
    # The codes of an entry of the alphabet that is not complete yet.
    pending: Codes


class Reader:
    def __init__(self, model: str) -> None:
        self.session = onnxruntime.InferenceSession(model)
        metadata = {key: json.loads(value) for key, value in self.session.get_modelmeta().custom_metadata_map.items()}
        self.blank: int = metadata["blank"]
        self.invert_below: float = metadata["preprocessing"]["invert_below"]
        self.texts: dict[Codes, str] = {tuple(codes): text for text, codes in metadata["alphabet"]}
        self.beginnings = {codes[:length] for codes in self.texts for length in range(1, len(codes))}

    def read(self, pixels: NDArray[np.uint8]) -> str:
        """Reads `[height, width, channels]`. A doubtful line is also tried as white on black."""
        probabilities, confidence = self.run(pixels)
        if confidence < self.invert_below:
            of_negative, its_confidence = self.run(np.invert(pixels))
            if its_confidence > confidence:
                probabilities = of_negative
        visual = " ".join(self.decode(probabilities).split())
        return unicodedata.normalize("NFC", logical_order(visual))

    def run(self, pixels: NDArray[np.uint8]) -> tuple[NDArray[np.float32], float]:
        probabilities, confidence = self.session.run(["probabilities", "confidence"], {"image": pixels[np.newaxis]})
        return probabilities[0], confidence[0]

    def decode(self, probabilities: NDArray[np.float32]) -> str:
        """The text of the best path, by Tesseract's scores."""
        paths = {State("blank", self.blank, ()): (0.0, "")}
        for step in probabilities:
            likeliest = np.argsort(-step)[:2].tolist()
            extended: dict[State, tuple[float, str]] = {}
            for state, (score, text) in paths.items():
                for new_state, probability, spelled in self.moves(state, step, likeliest):
                    path = (score + math.log(max(probability, LEAST_PROBABILITY)), text + spelled)
                    extended[new_state] = max(path, extended.get(new_state, path))
            ranked = sorted(extended.items(), key=lambda item: -item[1][0])
            paths = {state: path for rank, (state, path) in enumerate(ranked) if rank < BEAM or not state.pending}
        return next((text for state, (_, text) in paths.items() if not state.pending and state.phase != "rise"), "")

    def moves(self, state: State, step: NDArray[np.float32], likeliest: list[int]) -> Iterator[tuple[State, float, str]]:
        """Each state that can come next, with its probability and the text that it adds."""
        phase, code, pending = state
        goes_on = code in likeliest
        if phase in ("rise", "peak") and goes_on:
            yield State("peak", code, pending), step[code], ""
        if phase == "rise":
            return
        lingering = step[code] if phase == "peak" and goes_on else 0.0
        if lingering:
            yield State("fall", code, pending), lingering + step[self.blank], ""
        yield State("blank", self.blank, pending), step[self.blank], ""
        for new in likeliest:
            if new in (code, self.blank):
                continue
            codes = (*pending, new)
            spellings: list[tuple[Codes, str]] = [((), self.texts[codes])] if codes in self.texts else []
            if codes in self.beginnings:
                spellings.append((codes, ""))
            for left_over, text in spellings:
                yield State("peak", new, left_over), step[new], text
                yield State("rise", new, left_over), step[new] + step[self.blank] + lingering, text


def logical_order(visual: str) -> str:
    """Turns text as it stands on the page into text as it is typed, by Unicode's rules for a plain line."""
    classes = "".join(CLASS_LETTERS.get(unicodedata.bidirectional(character), "O") for character in visual)
    right_to_left = classes.count("R") + classes.count("A")
    if not right_to_left:
        return visual
    base = "R" if right_to_left > classes.count("L") else "L"

    def settle_neutrals(run: re.Match[str]) -> str:
        sides = {"L" if run.string[index] == "L" else "R" for index in (run.start() - 1, run.end())}
        return (sides.pop() if len(sides) == 1 else base) * len(run[0])

    classes = re.sub("(.)M+", lambda run: run[1] * len(run[0]), base + classes + base)
    classes = re.sub("A[^LR]*", lambda run: run[0].replace("E", "N").replace("A", "R"), classes)
    classes = re.sub("(?<=N)C(?=N)", "N", re.sub("(?<=E)[SC](?=E)", "E", classes))
    classes = re.sub("T*E[ET]*", lambda run: "E" * len(run[0]), classes)
    classes = re.sub("L[^R]*", lambda run: run[0].replace("E", "L"), classes)
    classes = re.sub("[STCO]+", settle_neutrals, classes)[1:-1]

    characters = list(visual)
    for level in ("[LEN]+", ".+") if base == "R" else ("[EN]+", "[REN]+"):
        for run in re.finditer(level, classes):
            characters[run.start() : run.end()] = characters[run.start() : run.end()][::-1]
    return "".join(characters)


def open_image(path: str) -> NDArray[np.uint8]:
    """Red, green and blue, upright and on white."""
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(on_white.convert("RGB"))


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    reader = Reader(sys.argv[1])
    status = 0
    for path in sys.argv[2:]:
        try:
            print(reader.read(open_image(path)))
        except OSError as error:
            # An empty line keeps the readings in step with the arguments.
            print()
            print(f"{path}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
