"""The keywords of each function. They are the flags of its command, and None stands for a flag that is not given.

These types serve editors and type checkers. At run time it is the library that knows the settings.
"""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Literal, TypedDict

StrPath = str | PathLike[str]
Paths = StrPath | Iterable[StrPath]
Texts = str | Iterable[str]

_Capture = Literal["scan", "photo", "both"]
_Polarity = Literal["dark", "light", "both"]
_WritingMode = Literal["horizontal", "vertical", "vertical-upright"]


class DeviceOptions(TypedDict, total=False):
    device: str | None
    threads: int | None
    refresh_profile: bool | None


class _LineOptions(DeviceOptions, total=False):
    vertical: bool | None


class ModelOptions(_LineOptions, total=False):
    language_model: StrPath | None


class _GroundTruthOptions(TypedDict, total=False):
    image_column: str | int | None
    text_column: str | int | None
    rules: StrPath | None
    split: str | None


class _TextOptions(TypedDict, total=False):
    text: StrPath | None
    pattern: Texts | None
    keep_line_breaks: bool | None
    lang: str | None
    langdata_dir: StrPath | None
    font: Paths | None
    fonts_dir: Paths | None
    fallback_font: Paths | None
    degrade: float | None
    capture: _Capture | None
    polarity: _Polarity | None
    writing_mode: _WritingMode | None
    contact_sheet: StrPath | None
    seed: int | None


class TrainOptions(_LineOptions, _GroundTruthOptions, _TextOptions, total=False):
    output: StrPath | None
    config: StrPath | None
    name: str | None
    eval: Paths | None
    held_out: float | None
    alphabet: str | None
    net_spec: str | None
    preset: Literal["fast", "balanced", "best", "photo", "tesstrain"] | None
    min_line_size: float | None
    dictionaries: Literal["unchanged", "extended", "off"] | None
    resume: bool | None
    log: StrPath | None
    checkpoint_every: float | None

    from_model: StrPath | None
    rehearsal: float | None
    freeze: int | None
    keep_layers: int | None
    rendered_share: float | None

    words: StrPath | None
    numbers: StrPath | None
    punctuation: StrPath | None
    tesseract_config: StrPath | None
    norm_mode: int | None
    recoder: Literal["compressed", "pass-through"] | None
    radical_stroke: StrPath | None

    max_lines: int | None
    epochs: int | None
    max_time: float | None
    target_cer: float | None

    optimiser: Literal["muon", "adamw"] | None
    arithmetic: Literal["float32", "int16"] | None
    batch_size: int | None
    learning_rate: float | None
    weight_decay: float | None
    augment: Literal["auto", "always", "never"] | None
    distortion: float | None
    dropout: float | None
    splicing: float | None

    author: Texts | None
    license: str | None
    source: Texts | None
    transcription_rules: str | None
    card_language: Texts | None


class EvaluateOptions(ModelOptions, _GroundTruthOptions, total=False):
    compare: Paths | None
    report: StrPath | None
    tesseract: bool | None
    pages: bool | None
    segmenter: StrPath | None
    text: StrPath | None
    psm: int | None
    top: int | None
    ignore_case: bool | None
    corrected: bool | None
    fail_above: float | None


class ExportOptions(_GroundTruthOptions, total=False):
    output: StrPath | None
    format: Literal["traineddata", "onnx"] | None
    tessdata: StrPath | None
    name: str | None
    set: Mapping[str, str | int | float] | None
    int8: bool | None
    no_dictionaries: bool | None
    eval: Paths | None
    float: bool | None


class CheckOptions(_LineOptions, _GroundTruthOptions, total=False):
    eval: Paths | None
    model: StrPath | None
    top: int | None
    net_spec: str | None


class RenderOptions(_TextOptions, total=False):
    lines: int | None
    outputbase: StrPath | None
    line_images: StrPath | None
    layouts: StrPath | None
    exposures: int | Iterable[int] | None
    max_pages: int | None
    size: float | None
    resolution: int | None
    page_size: str | None
    margin: int | None
    leading: int | None
    char_spacing: float | None
    exposure: int | None
    underline: float | None
    underline_continue: float | None
    box_padding: int | None


class _PageOptions(_LineOptions, total=False):
    segmenter: StrPath | None
    psm: int | None


class SegmentOptions(_PageOptions, total=False):
    output: StrPath
    format: Literal["page", "alto"] | None


class RecognizeOptions(ModelOptions, _PageOptions, total=False):
    pages: bool | None
    pattern: Texts | None
    format: Literal["text", "json", "alto", "page", "pdf", "hocr"] | None
    output: StrPath | None


class TrainSegmenterOptions(DeviceOptions, total=False):
    output: StrPath
    from_model: StrPath | None
    eval: Paths | None
    max_crops: int | None
    max_time: float | None
    seed: int | None
    resume: bool | None
    checkpoint_every: float | None


class DraftOptions(_PageOptions, total=False):
    model: StrPath
    output: StrPath


class AlignOptions(DraftOptions, total=False):
    text: StrPath
    keep: Texts | None


class DevicesOptions(TypedDict, total=False):
    check: bool | None
    device: str | None
    refresh_profile: bool | None
