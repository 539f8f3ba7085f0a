"""Keywords, their types, and the exceptions for wrong ones."""

import json
import os
import re
import subprocess
from typing import get_type_hints

import numpy
import ocrtrain
import pytest
from ocrtrain import _native, _options

COMMANDS = {
    "train": _options.TrainOptions,
    "eval": _options.EvaluateOptions,
    "export": _options.ExportOptions,
    "check": _options.CheckOptions,
    "render": _options.RenderOptions,
    "draft": _options.DraftOptions,
    "align": _options.AlignOptions,
    "segment": _options.SegmentOptions,
    "train-segmenter": _options.TrainSegmenterOptions,
    "recognize": _options.RecognizeOptions,
    "devices": _options.DevicesOptions,
}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_keywords_are_the_flags_of_the_command(name, command):
    usage = subprocess.check_output([command, name, "--help"], text=True).split("As in text2image:")[0]
    flags = set(re.findall(r"^ +--([a-z0-9-]+)", usage, flags=re.MULTILINE)) - {"json"}
    keywords = set(get_type_hints(COMMANDS[name])) | ({"folds", "fold"} if name == "train" else set())
    assert keywords == {"from_model" if flag == "from" else flag.replace("-", "_") for flag in flags}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_library_knows_every_keyword_of_the_stubs(name):
    keywords = dict.fromkeys([*get_type_hints(COMMANDS[name]), "last"])
    with pytest.raises(TypeError, match="unexpected keyword argument 'last'"):
        _native.Job("evaluate" if name == "eval" else name.replace("-", "_"), json.dumps(keywords))


@pytest.mark.parametrize(
    ("keywords", "exception", "message"),
    [
        ({"max_line": 5}, TypeError, "unexpected keyword argument 'max_line'; did you mean 'max_lines'?"),
        ({"from_": "eng"}, TypeError, "did you mean 'from_model'?"),
        ({"max_lines": "5"}, TypeError, 'max_lines: invalid type: string "5"'),
        ({"max_lines": 1.5}, TypeError, "max_lines: invalid type: floating point `1.5`"),
        ({"max_lines": True}, TypeError, "max_lines: invalid type: boolean"),
        ({"resume": "no"}, TypeError, "expected a boolean"),
        ({"name": 5}, TypeError, "expected a string"),
        ({"eval": ["a", 1]}, TypeError, "eval: invalid type: integer `1`, expected path"),
        ({"eval": object()}, TypeError, "eval: no setting takes the type object"),
        ({"eval": os.fsdecode(b"\xff")}, ocrtrain.UsageError, "eval is not Unicode"),
        ({"dropout": float("nan")}, ocrtrain.UsageError, "dropout must be a finite number"),
        ({"callback": 1}, TypeError, "callback must be callable"),
        ({"max_lines": -1}, ocrtrain.UsageError, "max_lines: invalid value"),
        ({"optimiser": "sgd"}, ValueError, "expected `muon` or `adamw`"),
        ({"dropout": 2}, ocrtrain.UsageError, "--dropout"),
        ({"inputs": []}, ocrtrain.UsageError, "inputs is empty"),
        ({"inputs": 3}, TypeError, "inputs: invalid type: integer `3`, expected path"),
        ({"output": None}, ocrtrain.UsageError, "--output"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_is_written(lines, keywords, exception, message):
    with pytest.raises(exception, match=re.escape(message)):
        ocrtrain.train(**{"inputs": lines, "output": "run"} | keywords)
    assert os.listdir() == []


@pytest.mark.parametrize("value", [None, True, [1]])
def test_a_variable_for_tesseract_is_a_string_or_a_number(value):
    with pytest.raises(TypeError, match="set: invalid type"):
        ocrtrain.export("eng", output="model.traineddata", set={"tessedit_pageseg_mode": value})


def test_an_exception_has_the_message_of_the_command(command):
    with pytest.raises(ocrtrain.Error) as raised:
        ocrtrain.train("missing", output="run")
    result = subprocess.run([command, "train", "missing", "--output=run"], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr.splitlines()[-1]) == (1, f"error: {raised.value}")


def test_numpys_numbers_are_numbers(lines, tiny):
    summary = ocrtrain.train(lines, output="run", max_lines=numpy.int64(6), dropout=numpy.float32(0.25), **tiny)
    assert summary.lines_trained == 6


def test_the_package_needs_no_other(python):
    code = "import ocrtrain, sys; from importlib.metadata import requires; print(requires('ocrtrain'), *sys.modules)"
    requirements, *modules = python(code).split()
    assert requirements == "None"
    assert not {"numpy", "PIL", "typing_extensions", "IPython"} & set(modules)
