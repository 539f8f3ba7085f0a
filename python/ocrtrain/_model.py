"""A model that stays loaded, and reads images from memory."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import _images, _jobs, _native
from ._errors import Error
from ._keywords import to_json
from ._options import EvaluateOptions, ModelOptions, Paths, StrPath, Texts
from ._progress import Callback
from ._results import Evaluation, Reading, from_json

if TYPE_CHECKING:
    from typing_extensions import Unpack

# This many images are in memory at once, and Ctrl-C is heard between them.
_CHUNK_IMAGES = 128


class Model:
    """A model on its device. It reads lines with its run's language model, or else with its dictionary.

    Every function that takes a model's name takes this too.
    """

    def __init__(self, name: StrPath, **options: Unpack[ModelOptions]) -> None:
        self._native = _native.Model(to_json("Model.load", {**options, "name": name}))
        self._name = os.fsdecode(name)
        self._options = options
        self._process = os.getpid()

    @classmethod
    def load(cls, name: StrPath, **options: Unpack[ModelOptions]) -> Model:
        """Loads a `.traineddata` file, a checkpoint, a run's folder, or an installed language such as `eng`."""
        return cls(name, **options)

    def __fspath__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"Model.load({self._name!r})"

    @property
    def alphabet(self) -> str:
        """The characters that the model can print."""
        return self._native.alphabet

    @property
    def notices(self) -> list[str]:
        """What loading had to tell, such as which device was chosen and why."""
        return self._native.notices

    def recognize(
        self, images: _images.Image | Iterable[_images.Image], *, pattern: Texts | None = None
    ) -> list[Reading]:
        """Reads images that each show one line. An image is a path, a file's bytes, a Pillow image or a NumPy array.

        With a `pattern`, each reading is the likeliest that matches this regular expression, or one of several.
        """
        patterns = [pattern] if isinstance(pattern, str) else list(pattern or ())
        if os.getpid() != self._process:
            raise Error("a model's threads do not survive a fork; load the model in the process that uses it")
        one_or_many = [images] if _images.is_image(images) or not isinstance(images, Iterable) else images
        sources = (_images.source(image, f"images[{index}]") for index, image in enumerate(one_or_many))
        readings: list[Reading] = []
        while chunk := list(itertools.islice(sources, _CHUNK_IMAGES)):
            for source, outcome in zip(chunk, json.loads(self._native.recognize(chunk, patterns)), strict=True):
                if "problem" in outcome:
                    name = source if isinstance(source, str) else f"images[{len(readings)}]"
                    raise Error(f"{name}: {outcome['problem']}")
                readings.append(from_json(Reading, outcome))
        return readings

    def evaluate(
        self,
        inputs: Paths,
        *,
        callback: Callback | None = None,
        progress: bool = True,
        **options: Unpack[EvaluateOptions],
    ) -> Evaluation:
        """Calls `ocrtrain.evaluate` with this model's name, and the keywords that it was loaded with."""
        merged: EvaluateOptions = {**self._options, **options}
        return _jobs.evaluate(self._name, inputs, callback=callback, progress=progress, **merged)
