"""Shows a job as it goes: with a bar in a terminal or a notebook, and as plain lines elsewhere."""

import html
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

from ._results import Event

Callback = Callable[[Event], object]

_SECONDS_BETWEEN_DRAWINGS = 0.2
_BAR_COLUMNS = 16


def _print(messages: Iterable[str]) -> None:
    for message in messages:
        print(message, file=sys.stderr, flush=True)


class Display:
    """Shows nothing."""

    def show(self, event: Event) -> None:
        pass

    def close(self) -> None:
        pass


class _Lines(Display):
    def show(self, event: Event) -> None:
        _print(event.messages)


class _Bar(Display):
    def __init__(self) -> None:
        self._status: str | None = None
        self._share_done: float | None = None
        self._drawn_at = float("-inf")

    def show(self, event: Event) -> None:
        if event.status is not None:
            self._status = event.status
        if event.share_done is not None:
            self._share_done = event.share_done
        # The bar takes the place of the lines that only give the progress.
        has_news = bool(event.messages) and event.kind not in ("advanced", "evaluated")
        if has_news:
            self._say(event.messages)
        if self._status is not None and (has_news or time.monotonic() - self._drawn_at >= _SECONDS_BETWEEN_DRAWINGS):
            self._draw(self._status, self._share_done)
            self._drawn_at = time.monotonic()

    def _say(self, messages: list[str]) -> None:
        raise NotImplementedError

    def _draw(self, status: str, share_done: float | None) -> None:
        raise NotImplementedError


class _TerminalBar(_Bar):
    def _say(self, messages: list[str]) -> None:
        self.close()
        _print(messages)

    def _draw(self, status: str, share_done: float | None) -> None:
        if share_done is not None:
            status = f"[{'#' * round(share_done * _BAR_COLUMNS):-<{_BAR_COLUMNS}}] {status}"
        self._overwrite(status)

    def close(self) -> None:
        if self._status is not None:
            self._overwrite("")

    def _overwrite(self, text: str) -> None:
        columns = shutil.get_terminal_size().columns - 1
        print(f"\r{text[:columns]:<{columns}}\r", end="", file=sys.stderr, flush=True)


class _NotebookBar(_Bar):
    def __init__(self) -> None:
        super().__init__()
        self._output: Any = None

    def _say(self, messages: list[str]) -> None:
        # A notebook shows standard error as an alarm.
        print(*messages, sep="\n", flush=True)

    def _draw(self, status: str, share_done: float | None) -> None:
        value = "" if share_done is None else f' value="{share_done:.3f}"'
        forms = {"text/html": f"<progress{value}></progress> {html.escape(status)}", "text/plain": status}
        if self._output is None:
            self._output = sys.modules["IPython"].display.display(forms, raw=True, display_id=True)
        else:
            self._output.update(forms, raw=True)

    def close(self) -> None:
        # A bar without a value moves by itself, so it must not stay after the job.
        if self._status is not None:
            self._draw(self._status, self._share_done or 0.0)


def _open_display(progress: bool) -> Display:
    if not progress or sys.stderr is None:
        return Display()
    if "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return _NotebookBar()
    return _TerminalBar() if sys.stderr.isatty() else _Lines()


class Audience:
    """Those who hear of a job's events: the display, and the caller's callback."""

    def __init__(self, callback: Callback | None, progress: bool) -> None:
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be callable, not {type(callback).__name__}")
        if not isinstance(progress, bool):
            raise TypeError(f"progress must be a bool, not {type(progress).__name__}; to hear of events, give callback")
        self.display = _open_display(progress)
        self._callback = callback

    def tell(self, event: Event) -> None:
        self.display.show(event)
        if self._callback is not None:
            self._callback(event)

    def close(self) -> None:
        self.display.close()
