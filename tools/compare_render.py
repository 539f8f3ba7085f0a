#!/usr/bin/env python3
"""Times `ocrtrain render` beside text2image, and measures what rendering costs during training. Prints one JSON object.

Run it on an idle machine, with text2image on PATH.
"""

import argparse
import json
import tempfile
from pathlib import Path

from compare_peers import TOOLS, Run, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fonts_dir", type=Path, help="a folder with the font for the pages; training uses all of its fonts")
    parser.add_argument("--font", default="Liberation Serif")
    parser.add_argument("--ocrtrain", type=Path, default=TOOLS.parent / "target/release/ocrtrain")
    parser.add_argument("--pages", type=int, default=20)
    parser.add_argument("--lines", type=int, default=5000, help="for each training run")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        sample = (TOOLS.parent / "langdata/eng/eng.training_text").read_text("utf-8")

        def pages(count: int, ours: bool, degraded: bool) -> Run:
            # A page holds fewer than 70 lines, so both programs fill as many as they are allowed.
            (work / "text").write_text(sample * (count * 70 // len(sample.splitlines()) + 2), "utf-8")
            flags = [f"--text={work / 'text'}", f"--outputbase={work / 'page'}", f"--max_pages={count}"]
            flags += [f"--font={args.font}", f"--fonts_dir={args.fonts_dir}", f"--degrade_image={str(degraded).lower()}"]
            if ours:
                return run([args.ocrtrain, "render", "--keep-line-breaks", *flags])
            return run(["text2image", f"--fontconfig_tmpdir={work}", f"--rotate_image={str(degraded).lower()}", *flags])

        def compared(degraded: bool) -> dict[str, float]:
            theirs, ours = (pages(args.pages, ours, degraded).seconds for ours in (False, True))
            return {
                "text2image_pages_per_second": round(args.pages / theirs, 2),
                "pages_per_second": round(args.pages / ours, 1),
                "times_text2image": round(theirs / ours, 1),
            }

        def share_in_network(name: str, *material: str | Path) -> float:
            """Lines differ in width, so runs are compared by the share of their time that the network gets."""
            flags = ("--output", work / name, "--max-lines", args.lines, "--device", "cpu", "--rehearsal", "0")
            run([args.ocrtrain, "train", *material, "--from", "eng", *flags])
            summary = json.loads((work / name / "summary.json").read_text())
            return float(summary["device_seconds"] / summary["seconds"])

        pages(1, ours=False, degraded=False)  # Fills text2image's font cache.
        run([args.ocrtrain, "render", "--lang", "eng", "--keep-line-breaks", "--line-images", work / "lines"])
        stored = share_in_network("stored", work / "lines", "--rendered-share", "0")
        rendered = share_in_network("rendered", "--lang", "eng", "--fonts-dir", args.fonts_dir)
        report = {
            "clean": compared(degraded=False),
            "degraded": compared(degraded=True),
            "peak_megabytes_by_pages": {
                count: round(pages(count, ours=True, degraded=False).peak_megabytes) for count in (10, 100, 1000)
            },
            "share_of_time_in_network": {"stored_lines": round(stored, 3), "rendered_lines": round(rendered, 3)},
            "percent_of_speed_lost_to_rendering": round(100 * (1 - rendered / stored), 1),
        }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
