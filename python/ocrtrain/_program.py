"""Finds the `ocrtrain` command of this installation.

A GPU's driver is first tried in that command, so that one which crashes cannot end the interpreter.
"""

import sysconfig
from importlib import metadata
from pathlib import Path

_NAMES = ("ocrtrain", "ocrtrain.exe")


def installed_command() -> Path:
    try:
        recorded = [Path(file.locate()) for file in metadata.files("ocrtrain") or [] if file.name in _NAMES]
    except metadata.PackageNotFoundError:
        recorded = []
    # `pip install --target` moves the command to bin/ beside the package, and does not correct its record.
    beside_the_package = Path(__file__).parent.parent / "bin/ocrtrain"
    usual = Path(sysconfig.get_path("scripts")) / "ocrtrain"
    return next((file for file in [*recorded, beside_the_package] if file.is_file()), usual)
