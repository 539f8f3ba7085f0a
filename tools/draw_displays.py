#!/usr/bin/env python3
"""Draws clock displays with ImageMagick, as test images that owe nothing to ocrtrain's own renderer.

Half have light digits on a dark ground, as LEDs do, and half have dark digits on a light ground, as LCDs do. All are
coloured, slightly turned, blurred and noisy, and half are JPEG files. The folder gets a labels.csv with their texts.
"""

import argparse
import csv
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FONT = Path("/usr/share/fonts/truetype/dseg/DSEG7Classic-Bold.ttf")
LED_DIGITS = ["#ff2a1a", "#30ff50", "#ffb020", "#50a0ff", "#20f0e0", "#f0f0f0"]
LED_GROUNDS = ["#000000", "#200808", "#08180c", "#101028", "#282828"]
LCD_DIGITS = ["#000000", "#202820", "#102050", "#401010", "#383838"]
LCD_GROUNDS = ["#9ab08a", "#c0c8b8", "#ffb850", "#88c0ff", "#b8e860", "#f4f4f4"]


def draw(folder: Path, font: Path, seed: int, number: int) -> tuple[str, str]:
    """Draws one display, and returns the name of its file and its text."""
    chance = random.Random(f"{seed} {number}")
    text = f"{chance.randrange(24):02}:{chance.randrange(60):02}"
    is_led = number % 2 == 0
    digits = chance.choice(LED_DIGITS if is_led else LCD_DIGITS)
    ground = chance.choice(LED_GROUNDS if is_led else LCD_GROUNDS)
    size = chance.randint(24, 72)
    border = f"{round(size * chance.uniform(0.1, 0.6))}x{round(size * chance.uniform(0.1, 0.4))}"
    name = f"{number:04}.{'png' if number % 4 < 2 else 'jpg'}"
    steps: list[list[object]] = [
        ["-background", ground, "-fill", digits, "-font", font, "-pointsize", size, f"label:{text}"],
        ["-bordercolor", ground, "-border", border, "-rotate", f"{chance.uniform(-2, 2):.2f}"],
        ["-blur", f"0x{size * chance.uniform(0.01, 0.045):.2f}"],
        ["-seed", chance.randrange(1 << 30), "-attenuate", f"{chance.uniform(0.3, 1.2):.2f}", "+noise", "Gaussian"],
        ["-depth", 8, "-quality", chance.randint(40, 90), folder / name],
    ]
    subprocess.run(["convert-im6", *(str(word) for step in steps for word in step)], check=True)
    return name, text


def draw_displays(folder: Path, count: int, font: Path = FONT, seed: int = 0) -> None:
    folder.mkdir(parents=True)
    with ThreadPoolExecutor(2) as pool:
        rows = list(pool.map(lambda number: draw(folder, font, seed, number), range(count)))
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as labels:
        csv.writer(labels).writerows([("file", "text"), *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="a new folder for the images")
    parser.add_argument("--count", type=int, default=1000, help="how many displays to draw")
    parser.add_argument("--font", type=Path, default=FONT)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    draw_displays(arguments.folder, arguments.count, arguments.font, arguments.seed)


if __name__ == "__main__":
    main()
