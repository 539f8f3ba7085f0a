"""What the functions return. The fields are those of the commands' JSON, and error rates are in percent."""

import dataclasses
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

_T = TypeVar("_T")


@dataclass(frozen=True)
class Event:
    """Something that has happened in a job. A field is None where the kind of event does not have it."""

    kind: Literal["notice", "warning", "prepared", "advanced", "evaluated", "stopped", "page"]
    messages: list[str]
    """The lines that the command would print. Most steps of training have none."""
    status: str | None = None
    """Where the job stands, in words that fit beside a progress bar."""
    share_done: float | None = None
    """How much of the job is done, from 0 to 1, if its end is known."""
    lines: int | None = None
    """How many lines have been trained on."""
    loss: float | None = None
    cer: float | None = None
    wer: float | None = None
    line_error: float | None = None


@dataclass(frozen=True)
class Summary:
    """The result of a run, with the fields of its `summary.json`."""

    model: Path
    """The `.traineddata` file with the best weights."""
    device: str
    device_seconds: float
    threads: int
    ranks: int
    instruction_set: str
    net_spec: str
    seed: int
    lines_trained: int
    seconds: float
    lines_per_second: float
    eval_cer: float | None
    """The CER on the held-out lines, if there are any."""
    eval_cer_interval: list[float] | None
    eval_rendered: bool
    """Whether those lines are only rendered, so that real ones will read worse."""
    eval_too_few: bool
    """Whether they are too few to tell how others will read."""
    eval_cer_before: float | None
    eval_lines: int
    best_at_lines: int | None
    language_model_cer: float | None
    tesseract_cer: float | None
    tesseract_cer_before: float | None
    old_domain_cer: float | None
    old_domain_cer_before: float | None
    new_characters: list[str]
    dictionaries: str | None
    skipped: int
    """How many lines and files could not be used. The run's `skipped.txt` lists them."""
    refused_updates: int
    stop_reason: str


@dataclass(frozen=True)
class SegmenterSummary:
    """The result of training a line finder, with the fields of its `summary.json`."""

    segmenter: Path
    line_error: float | None
    held_out_pages: int
    crops: int
    seconds: float
    stop_reason: str
    skipped: int


@dataclass(frozen=True)
class Recognized:
    """What `recognize` has read."""

    text: str
    """The result in the format that was asked for. It is empty if it went into files."""
    files: list[Path]


@dataclass(frozen=True)
class Spread:
    """How a figure varies among the folds."""

    mean: float
    deviation: float
    min: float
    max: float


@dataclass(frozen=True)
class FoldsSummary:
    """The result of a cross-validation, with the fields of its `folds.json`."""

    eval_cer: Spread | None
    eval_cer_before: Spread | None
    tesseract_cer: Spread | None
    runs: list[Summary]


@dataclass(frozen=True)
class Character:
    """One character of a reading, with an estimate of the columns of pixels that it spans."""

    text: str
    left: int
    right: int
    confidence: float


@dataclass(frozen=True)
class Reading:
    """What a model reads in one line image."""

    text: str
    confidence: float
    """The chance that the whole text is right, from 0 to 1."""
    characters: list[Character] = dataclasses.field(repr=False)


@dataclass(frozen=True)
class Comparison:
    """The score of another model on the same lines, and its difference from the first in points."""

    model: Path
    cer: float
    wer: float
    exact: float
    cer_interval: list[float]
    difference: float | None
    difference_interval: list[float] | None


@dataclass(frozen=True)
class Confusion:
    """A text that was read as another."""

    truth: str
    reading: str
    count: int


@dataclass(frozen=True)
class Misreading:
    """A line that was read wrongly."""

    file: Path
    line: int | None
    truth: str
    reading: str
    edits: int


@dataclass(frozen=True)
class PageScore:
    """How well a model reads one whole page."""

    page: str
    cer: float
    wer: float
    characters: int
    lines: int
    missed: list[str]
    """The passages of the true text for which no line was found."""
    invented: list[str]
    """The lines that were read where the true text has nothing."""
    compared_cer: list[float]


@dataclass(frozen=True)
class Evaluation:
    """How well a model reads some ground truth."""

    cer: float
    wer: float
    cer_with_language_model: float | None
    wer_with_language_model: float | None
    lines: int
    skipped: int
    exact: float
    """The share of lines that are exactly right, in percent."""
    exact_lines: int
    cer_interval: list[float]
    too_few_lines: bool
    pages: list[PageScore]
    compared: list[Comparison]
    confusions: list[Confusion]
    worst: list[Misreading]


@dataclass(frozen=True)
class Int8Cost:
    """The CER of a model before and after its weights became int8."""

    cer_before: float
    cer_after: float
    lines: int


@dataclass(frozen=True)
class Exported:
    """The files that `export` wrote, which are all the same."""

    files: list[Path]
    precision: str
    bytes: int
    int8_cost: Int8Cost | None


@dataclass(frozen=True)
class Problem:
    """What is wrong with a line or a file."""

    file: Path
    line: int | None
    kind: str
    unusable: bool
    cause: str
    remedy: str


@dataclass(frozen=True)
class Suspect:
    """A line whose transcription may be wrong, as a model reads it otherwise."""

    file: Path
    line: int | None
    score: float
    text: str
    reading: str


@dataclass(frozen=True)
class CheckReport:
    """What `check` found in some ground truth."""

    lines: int
    eval_lines: int
    unusable: int
    left_out: int
    """How many lines are drafts, are marked as unusable or belong to another split."""
    warnings: int
    characters: int
    histogram: dict[str, int]
    problems: list[Problem]
    suspects: list[Suspect]


@dataclass(frozen=True)
class Substitution:
    """A form that a running text has where the model surely reads another."""

    page: str
    text: str
    count: int
    example: list[str]
    kept: str | None
    """The form that `keep` has chosen, if it has."""


@dataclass(frozen=True)
class Drafted:
    """What `draft` or `align` did with the lines of some pages."""

    pages: int
    failed_pages: int
    aligned: int
    drafts: int
    untouched: int
    mismatches: dict[str, int]
    """Why the drafts could not be aligned."""
    substitutions: list[Substitution]


@dataclass(frozen=True)
class Device:
    """The CPU, or one GPU."""

    device: str
    """The value that chooses it, such as `cuda:0`."""
    name: str | None
    memory_bytes: int | None
    compute_capability: str | None
    driver: str | None
    is_cpu: bool
    same_card_as: str | None
    kernels: str | None
    healthy: bool
    problem: str | None


def from_json(kind: type[_T], value: Any) -> _T:
    """Builds a result from parsed JSON."""
    result: _T = _convert(kind, value)
    return result


_field_types = cache(get_type_hints)


def _convert(hint: Any, value: Any) -> Any:
    if value is None:
        return None
    if get_origin(hint) is UnionType:
        return _convert(get_args(hint)[0], value)
    if get_origin(hint) is list:
        return [_convert(get_args(hint)[0], item) for item in value]
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        types = _field_types(hint)
        return hint(**{name: _convert(types[name], item) for name, item in value.items()})
    return Path(value) if hint is Path else value
