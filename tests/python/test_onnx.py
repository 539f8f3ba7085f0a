"""ONNX files, as onnxruntime and the example read with them, beside `recognize`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import ocrtrain
import onnx
import onnxruntime
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared/data"
CHINESE = "今天的天气很好，我们去公园散步。\n图书馆在2024年新买了350本书。\n火车下午三点到达北京西站。\n请把窗户关上，外面正在下雨。\n"
ARABIC = "وصل القطار في الساعة 10:45 صباحا\nثمن الكتاب 12.5 دينارا (مع الشحن)\n"


def output_of(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def distance(first, second):
    row = list(range(len(second) + 1))
    for index, letter in enumerate(first, 1):
        above, row = row, [index]
        for column, other in enumerate(second, 1):
            row.append(min(above[column] + 1, row[-1] + 1, above[column - 1] + (letter != other)))
    return row[-1]


def rendered(text, font):
    Path("text.txt").write_text(text)
    ocrtrain.render(text="text.txt", font=font, keep_line_breaks=True, line_images="lines", degrade=1)
    return sorted(Path("lines").glob("*.png"))


def assert_reads_alike(binary, model, images):
    ocrtrain.export(model, output="float.traineddata", float=True)
    ocrtrain.export(model, output="model.onnx", format="onnx")
    onnx.checker.check_model("model.onnx", full_check=True)
    ours = output_of(binary, "recognize", "float.traineddata", "--language-model=none", *images).splitlines()
    theirs = output_of(sys.executable, ROOT / "examples/read_onnx.py", "model.onnx", *images).splitlines()
    characters = sum(map(len, ours))
    assert characters > 5 * len(images)
    assert sum(distance(*pair) for pair in zip(ours, theirs, strict=True)) <= 0.005 * characters


def test_fraktur_is_read_alike_also_in_colour_and_inverted(binary):
    images = sorted(DATA.glob("fraktur/eval/*.png"))[::20]
    grey = Image.open(images[0]).convert("L")
    Image.merge("RGB", [grey, grey.point(lambda level: level * 0.9), grey.point(lambda level: level // 2)]).save("a.png")
    grey.point(lambda level: 255 - level).save("b.png")
    assert_reads_alike(binary, "frk", [*images, "a.png", "b.png"])


def test_arabic_is_read_alike_and_in_logical_order(binary):
    scans = sorted(DATA.glob("arabic/eval/*.png"))[::20]
    assert scans
    assert_reads_alike(binary, "ara", scans + rendered(ARABIC, "Noto Naskh Arabic"))


def test_chinese_is_read_alike(binary):
    assert_reads_alike(binary, "chi_sim", rendered(CHINESE * 4, "Noto Sans CJK SC"))


@pytest.mark.parametrize(
    "network",
    [
        "[1,24,0,1 Ct3,3,4 Mp2,2 Cr3,5,6 Mp2,1 Cp3,1,6 Cs1,1,5 S6,1 Lbx7 O1c#]",
        "[1,24,0,1 Cl5,3,3 S5,3 Lby3 Lrx4 Lbys5 Lfx6 O1c#]",
    ],
)
def test_every_layer_and_every_scale_give_the_confidences_of_recognize(binary, lines, network):
    ocrtrain.train(lines, output="run", net_spec=network, max_lines=3000, augment="never", held_out=0)
    ocrtrain.export("run", output="model.traineddata", set={"tessedit_do_invert": 0})
    ocrtrain.export("run", output="model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    alphabet = json.loads(session.get_modelmeta().custom_metadata_map["alphabet"])
    code_of = {text: codes[0] for text, codes in alphabet}

    compared = 0
    for height in [6, 12, 15, 20, 24, 30, 41, 48, 130]:
        image = Image.open(min(lines.glob("*.png"))).convert("L").resize((height * 7 + 1, height))
        image.save("line.png")
        pixels = np.asarray(image)[..., np.newaxis]
        batch = session.run(["probabilities"], {"image": np.stack([255 - pixels, pixels])})[0]
        reading = json.loads(output_of(binary, "recognize", "model.traineddata", "line.png", "--format", "json"))
        for character in reading["characters"]:
            gaps = np.abs(batch[1, :, code_of[character["text"]]] - character["confidence"])
            assert gaps.min() < 2e-5, height
            compared += 1
    assert compared >= 9


def test_the_line_finder_marks_each_baseline():
    Path("text.txt").write_text("Every page of this small book has words on it.\n" * 3)
    (page,) = ocrtrain.render(text="text.txt", outputbase="page", page_size="1800x600", keep_line_breaks=True)
    ocrtrain.export("builtin", output="finder.onnx")
    pixels = np.asarray(Image.open(page).convert("L").resize((768, 256)))
    maps = onnxruntime.InferenceSession("finder.onnx").run(["maps"], {"image": pixels[np.newaxis]})[0]
    assert maps.shape == (1, 64, 192, 8)
    has_baseline = maps[0, :, 30:80, 0].mean(axis=1) > 0.4
    assert np.count_nonzero(has_baseline[1:] & ~has_baseline[:-1]) == 3


def test_flags_for_tesseract_are_refused():
    with pytest.raises(ValueError, match="drop --tessdata, --int8"):
        ocrtrain.export("eng", output="eng.onnx", int8=True)
