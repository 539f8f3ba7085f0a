"""Writes the keywords of a call as JSON. The library's own settings say which names and types there are."""

import json
import numbers
import os
from collections.abc import Iterable, Mapping

from ._errors import UsageError


def to_json(function: str, keywords: Mapping[str, object]) -> str:
    return "{" + ", ".join(f"{json.dumps(name)}: {_value(function, name, keywords[name])}" for name in keywords) + "}"


def _value(function: str, name: str, value: object) -> str:
    try:
        # Encoding refuses a file name that is not Unicode, which JSON cannot hold.
        return json.dumps(value, default=_plain, allow_nan=False, ensure_ascii=False).encode().decode()
    except TypeError as error:
        raise TypeError(f"{function}(): {name}: {error}") from None
    except UnicodeError:
        raise UsageError(f"{function}(): {name} is not Unicode; give a link to it that is, or use the command") from None
    except ValueError:
        raise UsageError(f"{function}(): {name} must be a finite number") from None


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes | Mapping):
        return list(value)
    raise TypeError(f"no setting takes the type {type(value).__name__}")
