"""Runs a command to its end, or stops it cleanly."""

import json
import time
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from . import _native
from ._keywords import to_json
from ._progress import Audience, Callback, Display
from ._results import Event, from_json

# Some launchers send their one signal twice. So only a Ctrl-C this long after the first is a second.
_ECHO_SECONDS = 1.0


def run(
    function: str, keywords: Mapping[str, object], callback: Callback | None, progress: bool, *, writes: bool
) -> Any:
    """Returns the command's result as parsed JSON. A command that `writes` is waited for even after an exception."""
    with closing(Audience(callback, progress)) as audience:
        job = _native.Job(function, to_json(function, keywords))
        try:
            for text in job:
                audience.tell(from_json(Event, json.loads(text)))
        except BaseException:
            job.stop()
            if writes:
                _wait_for_the_end(job, audience.display)
                # If the work could not be saved, that is the greater news.
                job.result()
            raise
    return json.loads(job.result())


def _wait_for_the_end(job: _native.Job, display: Display) -> None:
    asked_at = time.monotonic()
    display.show(Event("notice", ["stopping as soon as the work is saved; a further Ctrl-C does not wait for that"]))
    while True:
        try:
            for text in job:
                display.show(from_json(Event, json.loads(text)))
            return
        except KeyboardInterrupt:
            if time.monotonic() - asked_at >= _ECHO_SECONDS:
                raise
