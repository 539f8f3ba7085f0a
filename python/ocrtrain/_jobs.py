"""One function for each command.

Each takes `callback`, which is called with every `Event` on the caller's thread, and `progress`, which turns the
messages and the bar off if it is False. None of them holds the GIL while it works.
"""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, overload

from ._errors import UsageError
from ._options import (
    AlignOptions,
    CheckOptions,
    DevicesOptions,
    DraftOptions,
    EvaluateOptions,
    ExportOptions,
    Paths,
    RecognizeOptions,
    RenderOptions,
    SegmentOptions,
    StrPath,
    TrainOptions,
    TrainSegmenterOptions,
)
from ._progress import Callback
from ._results import (
    CheckReport,
    Device,
    Drafted,
    Evaluation,
    Exported,
    FoldsSummary,
    Recognized,
    SegmenterSummary,
    Summary,
    from_json,
)
from ._running import run

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _inputs(function: str, name: str, value: Paths) -> Paths:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return value
    if not (paths := list(value)):
        raise UsageError(f"{function}(): {name} is empty; give at least one file or folder")
    return paths


def _as_text(value: object) -> object:
    """A number as its digits. Any other value stays, for the library to take or to refuse."""
    return str(value) if isinstance(value, numbers.Real) and not isinstance(value, bool) else value


@overload
def train(
    inputs: Paths | None = None,
    *,
    folds: int,
    fold: None = None,
    callback: Callback | None = None,
    progress: bool = True,
    **options: Unpack[TrainOptions],
) -> FoldsSummary: ...


@overload
def train(
    inputs: Paths | None = None,
    *,
    folds: int,
    fold: int,
    callback: Callback | None = None,
    progress: bool = True,
    **options: Unpack[TrainOptions],
) -> Summary: ...


@overload
def train(
    inputs: Paths | None = None,
    *,
    callback: Callback | None = None,
    progress: bool = True,
    **options: Unpack[TrainOptions],
) -> Summary: ...


def train(
    inputs: Paths | None = None,
    *,
    folds: int | None = None,
    fold: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
    **options: Unpack[TrainOptions],
) -> Summary | FoldsSummary:
    """Trains or fine-tunes a model on ground truth, on lines rendered from text and fonts, or on both.

    `inputs` are folders or files of ground truth, `output` is the run's folder, and `from_model` is the model to
    fine-tune. With `folds`, it cross-validates, and returns the summary of all the runs.

    Ctrl-C, or an exception in the callback, saves the run before it is raised. `resume=True` continues it.
    """
    ground_truth = None if inputs is None else _inputs("train", "inputs", inputs)
    keywords = {**options, "inputs": ground_truth, "folds": folds, "fold": fold}
    result = run("train", keywords, callback, progress, writes=True)
    return from_json(FoldsSummary, result) if "runs" in result else from_json(Summary, result)


def evaluate(
    model: StrPath,
    inputs: Paths,
    *,
    callback: Callback | None = None,
    progress: bool = True,
    **options: Unpack[EvaluateOptions],
) -> Evaluation:
    """Measures a model's error rates on ground truth, or on whole pages with `pages=True`."""
    keywords = {**options, "model": model, "inputs": _inputs("evaluate", "inputs", inputs)}
    writes = options.get("report") is not None
    return from_json(Evaluation, run("evaluate", keywords, callback, progress, writes=writes))


def export(
    model: StrPath, *, callback: Callback | None = None, progress: bool = True, **options: Unpack[ExportOptions]
) -> Exported:
    """Writes a model as the file `output`, or into the folder `tessdata` with all that Tesseract needs there."""
    keywords = {**options, "model": model}
    if isinstance(variables := options.get("set"), Mapping):
        keywords["set"] = [[name, _as_text(value)] for name, value in variables.items()]
    return from_json(Exported, run("export", keywords, callback, progress, writes=True))


def check(
    inputs: Paths, *, callback: Callback | None = None, progress: bool = True, **options: Unpack[CheckOptions]
) -> CheckReport:
    """Finds what is wrong with ground truth. Unusable lines are in the report, and raise nothing."""
    keywords = {**options, "inputs": _inputs("check", "inputs", inputs)}
    return from_json(CheckReport, run("check", keywords, callback, progress, writes=False))


def render(*, callback: Callback | None = None, progress: bool = True, **options: Unpack[RenderOptions]) -> list[Path]:
    """Sets text in fonts, as pages under `outputbase` or as pairs in `line_images`. Returns the pages' TIFF files."""
    return from_json(list[Path], run("render", options, callback, progress, writes=True))


def segment(
    pages: Paths, *, callback: Callback | None = None, progress: bool = True, **options: Unpack[SegmentOptions]
) -> list[Path]:
    """Finds the regions, lines and reading order of pages. Returns the PAGE or ALTO files in the folder `output`."""
    keywords = {**options, "pages": _inputs("segment", "pages", pages)}
    return from_json(list[Path], run("segment", keywords, callback, progress, writes=True))


def train_segmenter(
    pages: Paths, *, callback: Callback | None = None, progress: bool = True, **options: Unpack[TrainSegmenterOptions]
) -> SegmenterSummary:
    """Trains a line finder on pages with PAGE or ALTO, or fine-tunes `from_model`, such as "builtin"."""
    keywords = {**options, "pages": _inputs("train_segmenter", "pages", pages)}
    return from_json(SegmenterSummary, run("train_segmenter", keywords, callback, progress, writes=True))


def recognize(
    model: StrPath,
    inputs: Paths,
    *,
    callback: Callback | None = None,
    progress: bool = True,
    **options: Unpack[RecognizeOptions],
) -> Recognized:
    """Reads files of lines, or of whole pages with `pages=True`, into text, XML or a searchable PDF."""
    keywords = {**options, "model": model, "inputs": _inputs("recognize", "inputs", inputs)}
    writes = options.get("output") is not None
    return from_json(Recognized, run("recognize", keywords, callback, progress, writes=writes))


def draft(
    pages: Paths, *, callback: Callback | None = None, progress: bool = True, **options: Unpack[DraftOptions]
) -> Drafted:
    """Cuts pages into line images in `output`, each with the reading of `model` as a draft to correct."""
    keywords = {**options, "pages": _inputs("draft", "pages", pages)}
    return from_json(Drafted, run("draft", keywords, callback, progress, writes=True))


def align(
    pages: Paths, *, callback: Callback | None = None, progress: bool = True, **options: Unpack[AlignOptions]
) -> Drafted:
    """Drafts pages, and makes ground truth of the lines that surely match a stretch of their running `text`."""
    keywords = {**options, "pages": _inputs("align", "pages", pages)}
    return from_json(Drafted, run("align", keywords, callback, progress, writes=True))


def devices(
    *, callback: Callback | None = None, progress: bool = True, **options: Unpack[DevicesOptions]
) -> list[Device]:
    """Lists the CPU and each GPU. With `check=True`, it raises unless the GPUs pass the whole check."""
    return from_json(list[Device], run("devices", options, callback, progress, writes=False)["devices"])
