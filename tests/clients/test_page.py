"""The chat page in headless Chromium. With SCREENSHOTS set to a folder, it leaves pictures there."""

import json
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

HTML = '<img src=x onerror="document.title=1">'
REPLY = f"<think>They want code.</think>Use **bold** `code` and {HTML}:\n\n```python\nprint('<b>')\n```\n## Next\nDone."
expect.set_options(timeout=120_000)


@pytest.fixture
def page(url):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 700})
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        expect(page.get_by_role("alert")).to_contain_text("API key")
        page.get_by_role("button", name="Settings").click()
        page.get_by_label("API key").fill("secret")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("model")
        yield page
        assert not errors


def say(page, text):
    page.get_by_role("textbox", name="Message").fill(text)
    page.keyboard.press("Enter")


def add_to_requests(page, **members):
    def amend(route):
        route.continue_(post_data=json.dumps({**route.request.post_data_json, **members}))

    page.route("**/chat/completions", amend)


def photograph(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def test_a_reply_is_marked_up_but_never_html(page):
    add_to_requests(page, grammar=f"root ::= {json.dumps(REPLY)}")
    say(page, HTML)
    expect(page.locator("footer")).to_contain_text("a second")
    expect(page.locator("pre")).to_have_text("print('<b>')")
    expect(page.locator("article p").first).to_have_text(f"Use bold code and {HTML}:")
    expect(page.get_by_text("They want code.")).to_be_hidden()
    assert page.locator("img, b").count() == 0
    photograph(page, "light")
    page.get_by_text("Reasoning").click()
    expect(page.get_by_text("They want code.")).to_be_visible()
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 375, "height": 667})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    photograph(page, "dark-phone")
    page.get_by_role("button", name="Settings").click()
    photograph(page, "settings")


def test_escape_stops_a_reply_and_history_survives_a_reload(page):
    add_to_requests(page, ignore_eos=True)
    say(page, "What is the capital of France?")
    expect(page.get_by_role("log")).to_contain_text("Paris")
    page.keyboard.press("Escape")
    expect(page.locator("footer")).to_contain_text("Stopped")
    page.get_by_role("button", name="New chat").click()
    page.reload()
    expect(page.locator("article")).to_have_count(0)
    page.get_by_role("navigation").get_by_text("What is the capital").click()
    expect(page.get_by_role("log")).to_contain_text("Paris")


def test_settings_reach_the_server_and_a_refused_message_is_kept(page):
    page.get_by_role("button", name="Settings").click()
    page.get_by_label("System prompt").fill("word " * 10_000)
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    say(page, "Hello")
    expect(page.get_by_role("alert")).to_contain_text("context holds")
    expect(page.get_by_role("textbox", name="Message")).to_have_value("Hello")
