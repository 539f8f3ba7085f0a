"""Turns the forms in which Python holds an image into those that the compiled part takes.

Pillow and NumPy are never imported. Whoever has an image of theirs has imported them already.
"""

import io
import os
import sys
from typing import Any, Protocol

from . import _native


class _Array(Protocol):
    """A Pillow image or a NumPy array."""

    @property
    def __array_interface__(self) -> Any: ...


Image = str | os.PathLike[str] | bytes | bytearray | memoryview | _Array

_CHANNELS_OF_MODE = {"L": 1, "RGB": 3, "RGBA": 4}
_PNG_MODES = {"1", "P", "LA", "I;16", "I;16B"}


def _is_of(value: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _has_image_shape(array: Any) -> bool:
    return bool(array.ndim == 2 or (array.ndim == 3 and array.shape[2] in _CHANNELS_OF_MODE.values()))


def is_image(value: object) -> bool:
    """Whether this is one image, and not a collection of them."""
    if _is_of(value, "numpy", "ndarray"):
        return _has_image_shape(value)
    return isinstance(value, str | os.PathLike | bytes | bytearray | memoryview) or _is_of(value, "PIL.Image", "Image")


def source(image: object, name: str) -> str | bytes | _native.Pixels:
    """`name` says which image this is, in an error."""
    if isinstance(image, str | os.PathLike):
        return os.fsdecode(image)
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if _is_of(image, "PIL.Image", "Image"):
        return _from_pillow(image, name)
    if _is_of(image, "numpy", "ndarray"):
        return _from_numpy(image, name)
    raise TypeError(f"{name} must be a path, bytes, a Pillow image or a NumPy array, not {type(image).__name__}")


def _from_pillow(image: Any, name: str) -> bytes | _native.Pixels:
    if image.width == 0 or image.height == 0:
        raise ValueError(f"{name} has no pixels")
    if image.mode in ("I", "F"):
        raise TypeError(f"{name} has the mode {image.mode}, which does not say what white is; convert it to L")
    # As a PNG, these are read exactly as their files would be.
    if image.mode in _PNG_MODES or "transparency" in image.info:
        file = io.BytesIO()
        image.save(file, "PNG", compress_level=1)
        return file.getvalue()
    if image.mode not in _CHANNELS_OF_MODE:
        image = image.convert("RGBA")
    return _native.Pixels(image.width, _CHANNELS_OF_MODE[image.mode], image.tobytes())


def _from_numpy(array: Any, name: str) -> _native.Pixels:
    if not _has_image_shape(array) or array.size == 0:
        raise ValueError(f"{name} has the shape {array.shape}; give (height, width), or (height, width, 3 or 4)")
    if array.dtype == bool:
        array = array.astype("uint8") * 255
    if array.dtype != "uint8":
        raise TypeError(f"{name} has the dtype {array.dtype}; give uint8, in which 0 is black and 255 is white")
    channels = array.shape[2] if array.ndim == 3 else 1
    return _native.Pixels(array.shape[1], channels, array.tobytes())
