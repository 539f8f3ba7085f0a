"""Train models for Tesseract, from scans or from text and fonts.

    import ocrtrain

    summary = ocrtrain.train("lines/", output="run", from_model="eng", max_lines=10_000)
    readings = ocrtrain.Model.load(summary.model).recognize(["line.png"])

Each function does what the command of its name does, and its keywords are that command's flags with underscores:
`--max-lines` is `max_lines`. Only `--from` differs, as `from_model`. `ocrtrain COMMAND --help` describes them all.
"""

import atexit

from . import _native, _program
from ._errors import Error, UsageError
from ._jobs import align, check, devices, draft, evaluate, export, recognize, render, segment, train, train_segmenter
from ._model import Model
from ._records import write_records
from ._results import (
    Character,
    CheckReport,
    Comparison,
    Confusion,
    Device,
    Drafted,
    Evaluation,
    Event,
    Exported,
    FoldsSummary,
    Int8Cost,
    Misreading,
    PageScore,
    Problem,
    Reading,
    Recognized,
    SegmenterSummary,
    Spread,
    Substitution,
    Summary,
    Suspect,
)

__version__: str = _native.VERSION

__all__ = [
    "Character",
    "CheckReport",
    "Comparison",
    "Confusion",
    "Device",
    "Drafted",
    "Error",
    "Evaluation",
    "Event",
    "Exported",
    "FoldsSummary",
    "Int8Cost",
    "Misreading",
    "Model",
    "PageScore",
    "Problem",
    "Reading",
    "Recognized",
    "SegmenterSummary",
    "Spread",
    "Substitution",
    "Summary",
    "Suspect",
    "UsageError",
    "align",
    "check",
    "devices",
    "draft",
    "evaluate",
    "export",
    "recognize",
    "render",
    "segment",
    "train",
    "train_segmenter",
    "write_records",
]

_native.set_program(_program.installed_command())
# A job that was interrupted may still be running when the interpreter ends.
atexit.register(_native.remove_temporary_files)
