"""`write_records`, and the forms that an image can have."""

import io
import os
import re
import sqlite3
from pathlib import Path

import numpy
import ocrtrain
import pytest
from PIL import Image


def every_form(file):
    grey = Image.open(file).convert("L")
    pixels = numpy.asarray(grey)
    ink_on_nothing = numpy.zeros((*pixels.shape, 4), "uint8")
    ink_on_nothing[..., 3] = 255 - pixels
    return [
        *[file, str(file), file.read_bytes(), bytearray(file.read_bytes())],
        *[grey.convert(mode) for mode in ("L", "1", "P", "LA", "RGB", "RGBA", "CMYK")],
        Image.fromarray(pixels.astype("uint16") * 257),
        *[pixels, numpy.asfortranarray(pixels), pixels[..., None], pixels > 127, numpy.dstack([pixels] * 3)],
        ink_on_nothing,
    ]


def test_every_form_of_an_image_is_read_and_stored(pairs):
    file, text = pairs[0]
    forms = every_form(file)
    model = ocrtrain.Model.load("eng")
    assert [reading.text for reading in model.recognize(iter(forms))] == [text] * len(forms)
    assert [model.recognize(form)[0].text for form in forms] == [text] * len(forms)
    assert ocrtrain.write_records(((form, text) for form in forms), "forms.arrow") == len(forms)
    assert model.evaluate("forms.arrow").exact_lines == len(forms)


def test_records_from_a_database_train_as_their_files_do(lines, pairs, tiny):
    database = sqlite3.connect(":memory:")
    database.execute("create table lines (image, text)")
    database.executemany("insert into lines values (?, ?)", [(file.read_bytes(), text) for file, text in pairs])
    assert ocrtrain.write_records(database.execute("select * from lines"), "records") == len(pairs)
    runs = [
        ocrtrain.train(source, output=f"run-{number}", max_lines=30, **tiny)
        for number, source in enumerate([lines, "records"])
    ]
    assert runs[0].model.read_bytes() == runs[1].model.read_bytes()


@pytest.mark.parametrize(
    ("last", "exception", "message"),
    [
        (
            (7, "text"),
            TypeError,
            "the image of pair 601 must be a path, bytes, a Pillow image or a NumPy array, not int",
        ),
        (("a.png", None), TypeError, "the text of pair 601 must be a str, not NoneType"),
        ({"image": "a.png", "text": "a"}, TypeError, "pair 601 must be a tuple of an image and its text, not dict"),
        ((numpy.zeros((30, 90)), "a"), TypeError, "has the dtype float64"),
        ((numpy.zeros((3, 30, 90), "uint8"), "a"), ValueError, "has the shape (3, 30, 90)"),
        ((b"no image", "a"), ocrtrain.Error, "601"),
        (("missing.png", "a"), ocrtrain.Error, "missing.png"),
        (OSError("the database is gone"), OSError, "the database is gone"),
        (KeyboardInterrupt("by hand"), KeyboardInterrupt, "by hand"),
    ],
)
def test_a_failure_half_way_changes_no_file(pairs, last, exception, message):
    def failing():
        yield from pairs * 100
        if isinstance(last, BaseException):
            raise last
        yield last

    ocrtrain.write_records(pairs, "old.arrow")
    before = Path("old.arrow").read_bytes(), sorted(os.listdir())
    for path in ("old.arrow", "new/folder/lines.arrow"):
        with pytest.raises(exception, match=re.escape(message)):
            ocrtrain.write_records(failing(), path)
    assert (Path("old.arrow").read_bytes(), sorted(os.listdir())) == before


def test_no_pairs_are_an_error():
    with pytest.raises(ocrtrain.Error, match="there are no lines"):
        ocrtrain.write_records(iter([]), "folder/lines.arrow")
    with pytest.raises(TypeError, match="pairs must be an iterable"):
        ocrtrain.write_records("lines/", "lines.arrow")
    assert os.listdir() == []


def test_unusable_pairs_are_left_out_only_when_someone_is_told(pairs):
    messages = []
    unusable = [(io.BytesIO(b"text").getvalue(), "a"), (pairs[0][0], " ")]
    assert ocrtrain.write_records(unusable + pairs, "lines.arrow", on_unusable=messages.append) == len(pairs)
    assert len(messages) == 2
    assert ocrtrain.check("lines.arrow").lines == len(pairs)
