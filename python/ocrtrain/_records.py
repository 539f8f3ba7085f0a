"""Streams images and their texts into line records."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from . import _images, _native
from ._errors import Error
from ._options import StrPath
from ._progress import Audience, Callback
from ._results import Event

_LINES_BETWEEN_EVENTS = 1000


def write_records(
    pairs: Iterable[tuple[_images.Image, str]],
    path: StrPath,
    *,
    on_unusable: Callable[[str], object] | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> int:
    """Stores pairs of a line image and its text, for every function to take as an input. Returns the number of lines.

    `path` is the file to write if it ends in `.arrow`, and otherwise its folder. Only a few pairs are in memory at
    once. A pair that cannot be used raises `Error`, unless `on_unusable` is given: then that is called with the
    message, and the pair is left out. After any exception, no file has been written or changed.
    """
    target = os.fsdecode(path)
    if not isinstance(pairs, Iterable) or isinstance(pairs, str | bytes):
        raise TypeError(f"write_records(): pairs must be an iterable of (image, text), not {type(pairs).__name__}")
    if on_unusable is not None and not callable(on_unusable):
        raise TypeError(f"on_unusable must be callable, not {type(on_unusable).__name__}")

    with closing(Audience(callback, progress)) as audience:
        lines, notices = _native.write_records(_sources(pairs, audience), target, on_unusable or _refuse)
        audience.display.show(Event("notice", notices))
    return lines


def _refuse(message: str) -> None:
    raise Error(f"{message}; to leave such pairs out, give on_unusable")


def _sources(pairs: Iterable[object], audience: Audience) -> Iterator[tuple[str | bytes | _native.Pixels, str]]:
    for number, pair in enumerate(pairs, start=1):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            found = f"{len(pair)} items" if isinstance(pair, tuple | list) else type(pair).__name__
            raise TypeError(f"pair {number} must be a tuple of an image and its text, not {found}")
        image, text = pair
        if not isinstance(text, str):
            raise TypeError(f"the text of pair {number} must be a str, not {type(text).__name__}")
        yield _images.source(image, f"the image of pair {number}"), text
        if number % _LINES_BETWEEN_EVENTS == 0:
            audience.tell(Event("advanced", [], status=f"{number} lines", lines=number))
