"""Keywords, their types, and the exceptions for wrong ones."""

import os
import re
import subprocess
from typing import get_type_hints

import numpy
import ocrtrain
import pytest
from ocrtrain import _options

COMMANDS = {
    "train": [_options.TrainOptions, _options.FoldOptions],
    "eval": [_options.EvaluateOptions],
    "export": [_options.ExportOptions],
    "check": [_options.CheckOptions],
    "render": [_options.RenderOptions],
    "draft": [_options.DraftOptions],
    "align": [_options.AlignOptions],
    "devices": [_options.DevicesOptions],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_keywords_are_the_flags_of_the_command(name, command):
    usage = subprocess.check_output([command, name, "--help"], text=True).split("As in text2image:")[0]
    flags = set(re.findall(r"^ +--([a-z0-9-]+)", usage, flags=re.MULTILINE)) - {"json"}
    keywords = {keyword for options in COMMANDS[name] for keyword in get_type_hints(options)}
    assert keywords == {"from_model" if flag == "from" else flag.replace("-", "_") for flag in flags}


@pytest.mark.parametrize(
    ("keywords", "exception", "message"),
    [
        ({"max_line": 5}, TypeError, "unexpected keyword argument 'max_line'; did you mean 'max_lines'?"),
        ({"from_": "eng"}, TypeError, "did you mean 'from_model'?"),
        ({"max_lines": "5"}, TypeError, "max_lines must be an int, not str"),
        ({"max_lines": 1.5}, TypeError, "max_lines must be an int, not float"),
        ({"max_lines": True}, TypeError, "max_lines must be an int, not bool"),
        ({"resume": "no"}, TypeError, "resume must be a bool, not str"),
        ({"eval": ["a", 1]}, TypeError, "eval must be a str or a path or a list of those, not list with int"),
        ({"callback": 1}, TypeError, "callback must be callable"),
        ({"max_lines": -1}, ocrtrain.UsageError, "--max-lines"),
        ({"optimiser": "sgd"}, ValueError, "possible values: muon, adamw"),
        ({"dropout": 2}, ocrtrain.UsageError, "--dropout"),
        ({"inputs": []}, ocrtrain.UsageError, "inputs is empty"),
        ({"inputs": 3}, TypeError, "inputs must be a str or a path"),
        ({"output": None}, ocrtrain.UsageError, "--output"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_is_written(lines, keywords, exception, message):
    with pytest.raises(exception, match=re.escape(message)):
        ocrtrain.train(**{"inputs": lines, "output": "run"} | keywords)
    assert os.listdir() == []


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
