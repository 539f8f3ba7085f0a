"""What the review page says is true, and every line can be finished quickly from the keyboard."""

import signal
import subprocess

from keys import box, expect_others, expect_states, press
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import expect

HOSTILE = "</textarea><script>document.title='run'</script><img src=x onerror=alert(1)>"
# The least contrast of any text against what lies behind it, as WCAG measures it.
LEAST_CONTRAST = """() => {
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const linear = value => (value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const luminance = colour => [0.2126, 0.7152, 0.0722].reduce((sum, w, i) => sum + w * linear(colour[i]), 0.05);
  const contrast = element => {
    let [ground, opacity] = [undefined, 1];
    for (let outer = element; outer; outer = outer.parentElement) {
      const style = getComputedStyle(outer);
      opacity *= style.opacity;
      if (channels(style.backgroundColor)[3] !== 0) ground ??= channels(style.backgroundColor);
    }
    const ink = channels(getComputedStyle(element).color).map((value, i) => ground[i] + opacity * (value - ground[i]));
    return Math.max(luminance(ink) / luminance(ground), luminance(ground) / luminance(ink));
  };
  const texts = document.querySelectorAll("textarea, .state, .name, .note, .other, small, #keys span, #pace, nav a");
  return Math.min(...[...texts].map(contrast));
}"""


def draw(text, path, size=None):
    font = ImageFont.truetype("DejaVuSerif.ttf", 32)
    image = Image.new("L", size or (int(font.getlength(text)) + 20, 46), 255)
    ImageDraw.Draw(image).multiline_text((10, 5), text, font=font, spacing=24)
    image.save(path, dpi=(300, 300))


def test_the_file_holds_what_the_box_shows(server, open_tab):
    server.file("unsure", "gt.txt").write_text("two\nrows\n")
    page = open_tab(server.start() + "?list=truth")
    press(page, "Enter")
    expect_states(page, "Saved")
    assert server.truth("unsure") == box(page).input_value() == "two rows"


def test_a_line_that_cannot_be_accepted_says_why(server, open_tab):
    server.file("middling", "png").write_text("not a picture")
    server.file("sure", "pred.txt").write_bytes("café".encode("latin-1"))
    server.add("long", "text", confidence=1)
    server.file("long", "png").rename(server.folder / f"{'n' * 242}.png")
    page = open_tab(server.start())
    server.file("unsure", "png").unlink()
    press(page, "Enter")
    expect_states(page, "Not saved", "", "", "")
    expect(page.locator(".fault")).to_contain_text(["image is gone", "cannot decode", "UTF-8", "shorten it"])
    assert server.truth("unsure") is None


def test_the_given_model_reads_and_suspects_lines_that_are_done(server, open_tab):
    draw("A quiet harbour", server.file("unsure", "png"))
    draw("Boats came home", server.file("middling", "png"))
    page = open_tab(server.start())
    press(page, "ArrowDown", "Enter")
    expect_states(page, "", "Saved", "")
    page.close()
    server.kill()

    address = server.start("--model", "eng")
    page = open_tab(address + "?list=all&search=unsure")
    expect_others(page, "The model reads: A quiet harbour")
    page = open_tab(address + "?list=suspects")
    expect_states(page, "Saved")
    press(page, "Control+m", "Enter")
    expect_others(page)
    expect_states(page, "Saved")
    assert server.truth("middling") == "Boats came home"


def test_the_banner_is_true_without_any_key(server, open_tab):
    page = open_tab(server.start())
    banner = page.locator("#failure")
    for stop, go_on in [
        (server.kill, server.start),
        (lambda: server.process.send_signal(signal.SIGSTOP), lambda: server.process.send_signal(signal.SIGCONT)),
    ]:
        stop()
        expect(banner).to_contain_text("does not answer")
        go_on()
        expect(banner).to_be_hidden()


def test_a_note_does_not_hide_the_reason_from_align(server, open_tab):
    server.add("noted", "text", confidence=0, mismatch="not_found")
    server.file("noted", "png").write_text("not a picture")
    page = open_tab(server.start("--model", "eng") + "?list=all&search=noted")
    expect(page.locator(".note")).to_contain_text("not found in the text")
    expect(page.locator(".note")).to_contain_text("cannot decode")


def test_marked_lines_are_no_failure_of_check(server, open_tab, ocrtrain):
    draw("the first", server.file("unsure", "png"))
    page = open_tab(server.start())
    press(page, "Enter", "Control+d", "Control+d")
    expect_states(page, "Saved", "Unusable", "Unusable")
    check = ocrtrain(server.folder, "check", ".", stdout=subprocess.PIPE, text=True)
    assert "2 marked" in check.communicate()[0]
    assert check.returncode == 0


def test_hard_characters_are_typed_without_a_mouse(server, open_tab):
    page = open_tab(server.start())
    press(page, "ArrowDown", "End", "Control+e", "Control+e", "Control+k", "s", "Enter", "Enter")
    expect_states(page, "", "Saved", "")
    assert server.truth("middling") == "caféſ"


def test_the_palette_has_what_the_texts_need_and_takes_more(server, open_tab):
    server.add("greek", "τῆς Waſſer", confidence=0)
    page = open_tab(server.start())
    assert set("ὁἡὰ⸗") <= set(page.locator("#palette button").all_text_contents())
    press(page, "End", "Control+k", "+")
    page.keyboard.type("U+A75D")
    press(page, "Enter", "Control+k", "Enter")
    expect(box(page)).to_have_value("τῆς Waſſerꝝ")
    page.reload()
    expect(page.locator("#palette button").first).to_have_text("ꝝ")


def test_markup_stays_text(server, open_tab):
    name = "<img src=x onerror=alert(2)> & #"
    server.add(name, HOSTILE, confidence=0, doubtful=range(5, 25))
    page = open_tab(server.start())
    press(page, "Enter", "Control+z")
    expect(page.locator("#message")).to_contain_text(HOSTILE)
    press(page, "Enter")
    expect_states(page, "Saved", "", "", "")
    expect(page.locator(".name").first).to_have_text(f"{name}_001")
    expect(page.locator("img").first).to_have_js_property("naturalWidth", 600)
    expect(page.locator("main script, [onerror]")).to_have_count(0)
    assert server.truth(name) == HOSTILE


def test_the_direction_follows_the_text(server, open_tab):
    server.add("arabic", "كتاب جديد", confidence=0)
    server.add("empty", "")
    page = open_tab(server.start())
    expect(box(page, 0)).to_have_css("direction", "rtl")
    expect(box(page, 4)).to_have_css("direction", "ltr")
    box(page, 4).focus()
    page.keyboard.insert_text("كتاب")
    expect(box(page, 4)).to_have_css("direction", "rtl")
    expect(page.locator(".marks").last).to_have_css("direction", "rtl")


def test_a_narrow_image_is_vertical_only_in_a_vertical_folder(server, open_tab):
    server.add("number", "1", confidence=0, size=(14, 60))
    page = open_tab(server.start())
    expect(page.locator("img").first).to_have_js_property("naturalWidth", 14)
    expect(box(page)).to_have_css("writing-mode", "horizontal-tb")
    server.kill()
    page = open_tab(server.start("--vertical"))
    expect(box(page)).to_have_css("writing-mode", "vertical-rl")
    press(page, "ArrowLeft")
    expect(box(page, 1)).to_be_focused()


def test_lines_arrive_as_they_are_needed_and_can_be_found(server, open_tab):
    for number in range(40):
        server.add(f"more{number:02}", f"text {number}", confidence=0.95)
    page = open_tab(server.start())
    expect(page.locator("li")).to_have_count(30)
    press(page, *["ArrowDown"] * 20)
    expect(page.locator("li")).to_have_count(43)
    for query, count in [("MORE37", 1), ("#41", 3), ("text 37", 1)]:
        press(page, "Control+f")
        page.keyboard.type(query)
        press(page, "Enter")
        expect(page.locator("li")).to_have_count(count)
        expect(box(page)).to_have_value("text 37")
        expect(box(page)).to_be_focused()


def test_a_line_is_shown_on_its_page(server, open_tab, ocrtrain, tmp_path_factory):
    scan = tmp_path_factory.mktemp("scans") / "scan.png"
    draw("The harbour was quiet\nwhen the boats came home", scan, (600, 300))
    assert ocrtrain(server.folder, "draft", scan, "--model", "eng", "--output", ".").wait() == 0
    page = open_tab(server.start() + "?list=all&search=boats")
    expect(page.locator("#place svg")).to_have_attribute("viewBox", "0 0 600 300")
    expect(page.locator("#place polygon")).to_be_visible()
    top = page.locator("#place polygon").evaluate("polygon => polygon.getBBox().y")
    assert 45 < top < 75


def test_all_text_has_enough_contrast(server, open_tab):
    page = open_tab(server.start())
    press(page, "Enter", "Control+d", "End", "1")
    expect_states(page, "Saved", "Unusable", "Not saved yet")
    for scheme in ["light", "dark"]:
        page.evaluate("scheme => { document.documentElement.style.colorScheme = scheme }", scheme)
        assert page.evaluate(LEAST_CONTRAST) >= 4.5
