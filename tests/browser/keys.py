"""What the tests of the review page do and look at again and again."""

from playwright.sync_api import expect


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def box(page, index=0):
    return page.locator("textarea").nth(index)


def expect_states(page, *states):
    expect(page.locator(".state")).to_have_text(list(states))


def expect_others(page, *texts):
    """The texts under the first line's box."""
    expect(page.locator("li").first.locator(".other")).to_have_text(list(texts))
