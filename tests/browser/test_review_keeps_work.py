"""No sequence of keys, reloads, tabs, outside edits or restarts loses typing or a correction."""

import resource

import pytest
from keys import box, expect_others, expect_states, press
from playwright.sync_api import expect

READING = "The model reads: tbe first"


def test_a_correction_survives_a_reload_and_a_restart(server, open_tab):
    page = open_tab(server.start())
    expect(page.locator("mark")).to_have_text(["b"])
    press(page, "Tab", "h", "Enter")
    expect_states(page, "Saved", "", "")
    assert server.truth("unsure") == "the first"

    press(page, "End", "s")
    page.reload()
    expect(box(page)).to_have_value("cafes")
    expect(box(page)).to_be_focused()
    expect(page.locator("#done b")).to_have_text("1")

    server.kill()
    press(page, "Enter")
    expect_states(page, "Not saved", "")
    expect(page.locator("#failure")).to_contain_text("the server does not answer")
    address = server.start()
    press(page, "Enter")
    expect_states(page, "Saved", "")
    expect(page.locator("#failure")).to_be_hidden()
    assert [server.truth(name) for name in ("unsure", "middling", "sure")] == ["the first", "cafes", None]
    expect(box(open_tab(address + "?list=done"))).to_have_value("the first")


@pytest.mark.parametrize(("key", "kept"), [("Control+y", "tbe first2"), ("Control+o", "tbe first1")])
def test_a_conflict_needs_a_choice_of_its_own(server, open_tab, key, kept):
    address = server.start()
    second, first = open_tab(address), open_tab(address)
    press(first, "End", "1", "Enter")
    expect_states(first, "Saved", "", "")
    second.bring_to_front()
    press(second, "End", "2", "Enter")
    expect_states(second, "Conflict", "", "")
    expect(box(second)).to_be_focused()
    press(second, "Enter", "Control+d")
    expect(second.locator("#failure")).to_contain_text("changed elsewhere")
    expect_others(second, "On disk now: tbe first1")
    assert server.truth("unsure") == "tbe first1"

    press(second, key)
    expect_states(second, "Saved", "", "")
    expect(box(second)).to_have_value(kept)
    expect(second.locator("#failure")).to_be_hidden()
    assert server.truth("unsure") == kept


def test_typing_outlasts_a_change_on_disk_and_a_reload(server, open_tab):
    page = open_tab(server.start())
    press(page, "End", "1")
    server.file("unsure", "gt.txt").write_text("from an editor\n")
    page.reload()
    expect(box(page)).to_have_value("tbe first1")
    expect_others(page, "On disk now: from an editor", READING)


def test_typing_is_there_on_the_next_visit(server, open_tab):
    page = open_tab(server.start())
    press(page, "ArrowDown", "End", "1", "ArrowDown", "End", "2")
    page.close()
    server.kill()
    page = open_tab(server.start())
    expect_states(page, "Not saved yet", "Not saved yet", "")
    expect(box(page, 0)).to_have_value("cafe1")
    expect(box(page, 1)).to_have_value("the last2")


def test_undoing_a_mark_brings_the_correction_back(server, open_tab):
    page = open_tab(server.start())
    press(page, "End", "1", "Control+d")
    expect_states(page, "Unusable", "", "")
    press(page, "Control+z")
    expect_states(page, "Not saved yet", "", "")
    expect(box(page)).to_have_value("tbe first1")
    assert not server.file("unsure", "unusable").exists()


def test_undo_shows_what_it_did_and_restores_the_box(server, open_tab):
    page = open_tab(server.start())
    press(page, "End", "x", "Enter", "Enter")
    expect_states(page, "Saved", "Saved", "")
    press(page, "Control+z")
    expect_states(page, "Saved", "", "")
    expect(page.locator("#message")).to_have_text("Undone: middling_001 was accepted as “cafe”.")
    press(page, "Control+z")
    expect(box(page)).to_have_value("tbe first")
    expect_others(page, "Set aside: tbe firstx")
    expect(page.locator("#drafts b")).to_have_text("3")
    assert not list(server.folder.glob("*.gt.txt"))
    press(page, "Control+Shift+Z")
    expect(box(page)).to_have_value("tbe firstx")


def test_undo_takes_back_only_the_tabs_own_decisions(server, open_tab):
    address = server.start()
    page = open_tab(address)
    press(page, "Enter")
    expect_states(page, "Saved", "", "")
    server.file("unsure", "gt.txt").write_text("from an editor\n")
    for tab, excuse in [(open_tab(address + "?list=done"), "no decision to undo"), (page, "changed elsewhere")]:
        tab.bring_to_front()
        press(tab, "Control+z")
        expect(tab.locator("#message")).to_contain_text(excuse)
    assert server.truth("unsure") == "from an editor"


def test_a_held_key_makes_one_decision(server, open_tab):
    def hold(key):
        page.keyboard.down("Control")
        for _ in range(3):
            page.keyboard.down(key)
        page.keyboard.up(key)
        page.keyboard.up("Control")

    page = open_tab(server.start())
    hold("d")
    press(page, "Enter")
    expect_states(page, "Unusable", "Saved", "")
    hold("z")
    expect_states(page, "Unusable", "", "")
    press(page, "Enter")
    expect_states(page, "Unusable", "Saved", "")


def test_a_draft_that_is_changed_in_an_editor_is_a_conflict(server, open_tab):
    page = open_tab(server.start())
    server.file("unsure", "pred.txt").write_text("from an editor\n")
    press(page, "Enter")
    expect_states(page, "Conflict", "", "")
    assert server.truth("unsure") is None


def test_a_plain_text_file_is_ground_truth(server, open_tab):
    server.file("unsure", "txt").write_text("the first\n")
    page = open_tab(server.start() + "?list=truth")
    press(page, "End", "!", "Enter")
    expect_states(page, "Saved")
    assert (server.file("unsure", "txt").read_text(), server.truth("unsure")) == ("the first!\n", None)


def test_a_full_disk_costs_no_typing(server, open_tab):
    page = open_tab(server.start())
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (5, unlimited))
    press(page, "End", "1", "Enter")
    expect_states(page, "Not saved", "", "")
    expect(page.locator("#failure")).to_contain_text("unsure_001 was not saved")
    assert server.truth("unsure") is None
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    press(page, "Enter")
    expect_states(page, "Saved", "", "")
    assert server.truth("unsure") == "tbe first1"


def test_the_enter_that_ends_a_composition_accepts_nothing(server, open_tab, browser):
    page = open_tab(server.start())
    press(page, "End")
    if browser.browser_type.name == "chromium":
        keyboard = page.context.new_cdp_session(page)
        keyboard.send("Input.imeSetComposition", {"text": "はる", "selectionStart": 2, "selectionEnd": 2})
        keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "code": "Enter"})
        keyboard.send("Input.insertText", {"text": "春"})
    else:
        # Firefox has no command for an input method, so it gets the event that one sends.
        box(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
        page.keyboard.insert_text("春")
    expect_states(page, "Not saved yet", "", "")
    press(page, "Enter")
    expect_states(page, "Saved", "", "")
    assert server.truth("unsure") == "tbe first春"
