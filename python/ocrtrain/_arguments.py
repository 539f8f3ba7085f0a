"""Checks the types of a call's arguments, and spells them as the words of a command line."""

import difflib
import numbers
import os
from collections.abc import Iterable, Mapping
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from ._options import Paths, StrPath

# `from` is a reserved word in Python.
_FLAG_NAMES = {"from_model": "from"}
# These flags take their list as one word. The others are repeated.
_JOINED = {"exposures"}


def flags(function: str, keywords: type, options: Mapping[str, object]) -> list[str]:
    """The flags for `options`, whose names and types the TypedDict `keywords` has."""
    hints = get_type_hints(keywords)
    words = []
    for name, value in options.items():
        if name not in hints:
            suggestion = _FLAG_NAMES.keys() if name.strip("_") == "from" else difflib.get_close_matches(name, hints, 1)
            advice = "".join(f"; did you mean {other!r}?" for other in suggestion if other in hints)
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}{advice}")
        if value is None:
            continue
        flag = "--" + _FLAG_NAMES.get(name, name).replace("_", "-")
        values = _spell_argument(function, name, hints[name], value)
        if isinstance(value, bool):
            words += [flag] if value else []
        elif name in _JOINED:
            words.append(f"{flag}={','.join(values)}")
        else:
            words += [f"{flag}={text}" for text in values]
    return words


def path(function: str, name: str, value: StrPath) -> str:
    return _spell_argument(function, name, StrPath, value)[0]


def paths(function: str, name: str, value: Paths) -> list[str]:
    return _spell_argument(function, name, Paths, value)


def _spell_argument(function: str, name: str, hint: Any, value: object) -> list[str]:
    try:
        return _spell(hint, value)
    except _WrongType as wrong:
        found = type(value).__name__ + ("" if wrong.value is value else f" with {type(wrong.value).__name__}")
        raise TypeError(f"{function}(): {name} must be {_describe(hint)}, not {found}") from None


class _WrongType(Exception):
    def __init__(self, value: object) -> None:
        self.value = value


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _spell(hint: Any, value: object) -> list[str]:
    """The words for a value, which must have the type `hint`."""
    for alternative in _alternatives(hint):
        kind = get_origin(alternative) or alternative
        # The program itself names the choices of a Literal, if the value is none of them.
        if kind in (str, Literal) and isinstance(value, str):
            return [value]
        if kind is os.PathLike and isinstance(value, os.PathLike):
            return [os.fsdecode(value)]
        if isinstance(value, bool):
            if kind is bool:
                return []
        elif kind in (int, float) and isinstance(value, numbers.Integral):
            return [str(int(value))]
        elif kind is float and isinstance(value, numbers.Real):
            return [repr(float(value))]
        elif kind is Mapping and isinstance(value, Mapping):
            return [f"{key}={_spell(get_args(alternative)[1], item)[0]}" for key, item in value.items()]
        elif kind is Iterable and isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
            return [word for item in value for word in _spell(get_args(alternative)[0], item)]
    raise _WrongType(value)


def _describe(hint: Any) -> str:
    names = {
        str: "a str",
        Literal: "a str",
        int: "an int",
        float: "a number",
        bool: "a bool",
        os.PathLike: "a path",
        Iterable: "a list of those",
        Mapping: "a dict of strings and numbers",
    }
    kinds = [get_origin(alternative) or alternative for alternative in _alternatives(hint)]
    return " or ".join(names[kind] for kind in kinds if kind in names)
