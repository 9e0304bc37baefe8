"""The page for trying cases, driven in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import pusu
from pusu.errors import quietly
from pusu.io.mail.message import mail_row
from tests.service.serving import (
    HOSTILE,
    RARE,
    TOKEN,
    churn_model,
    mail,
    mail_model,
    serving,
    text_model,
)

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PHONE = {"width": 360, "height": 740}

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_page(viewport=PHONE)
        browser.close()


@pytest.fixture
def page(tab):
    """Afterwards, check that the page raised no error, fits a phone, and asked nobody else."""
    yield tab
    assert tab.page_errors() == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    loaded = tab.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert loaded
    assert all(address.startswith(tab.url) for address in loaded)


def expect_answer(page, probabilities):
    best = max(probabilities, key=probabilities.get)
    expect(page.get_by_role("status")).to_contain_text(f"{best}: {probabilities[best]:.1%}")


def test_a_table_by_keyboard(page, tmp_path):
    model = churn_model(classic=True)
    with serving(model, tmp_path, token=TOKEN) as client:
        page.goto(client.url)
        expect(page.get_by_label("token")).to_be_focused()
        page.keyboard.type("wrong\n")
        expect(page.get_by_role("alert")).to_have_text("That is not the token.")
        page.keyboard.press("Control+A")
        page.keyboard.type(f"{TOKEN}\n")

        expect(page.get_by_label("plan")).to_be_focused()
        expect_answer(page, model.predict_one({}, without=model.columns))
        for key in ("m", "Tab", "7"):
            page.keyboard.press(key)
        known = {"plan": "monthly", "tenure": 7}
        expect_answer(page, model.predict_one(known, without=["agent", "joined"]))
        low, high = model.predict_interval([known], without=["agent", "joined"])
        expect(page.locator("#classes")).to_contain_text(f"{low[0, 1]:.1%} to {high[0, 1]:.1%}")
        expect(page.locator("#reasons")).to_contain_text("plan = monthly")
        expect(page.locator("#reasons .bar")).to_have_count(2)

        expect(page.locator("header")).to_contain_text("400 rows")
        expect(page.locator("header")).to_contain_text("cross-validation")
        expect(page.get_by_label("joined")).to_have_attribute("type", "date")


def test_an_empty_form_gets_the_base_rate_and_a_ticked_field_is_blank(page, tmp_path):
    rows = [{"income": None, "repaid": "no"}] * 30
    rows += [{"income": income / 3, "repaid": "yes"} for income in range(70)]
    with quietly():
        model = pusu.train(rows, "repaid")
    with serving(model, tmp_path) as client:
        page.goto(client.url)
        expect_answer(page, {"yes": 0.7})
        expect(page.locator("header")).to_contain_text("not been validated")
        page.get_by_label("income is known to be blank").check()
        expect(page.get_by_role("status")).to_contain_text("no: ")


def test_no_rare_category_is_listed_and_text_stays_text(page, tmp_path):
    with serving(churn_model(), tmp_path) as client:
        page.goto(client.url)
        page.get_by_label("plan").select_option(HOSTILE)
        expect(page.locator("#reasons")).to_contain_text(HOSTILE)
        assert RARE not in page.content()
        page.get_by_label("agent").fill(HOSTILE)
        expect(page.locator("#notices")).to_contain_text("<img")
        assert page.locator("img").count() == 0


def test_telling_words_are_marked_in_place(page, tmp_path):
    text = f"ＷＩＮ, straße winter {HOSTILE}\n免费！lunch"
    with serving(text_model(), tmp_path) as client:
        page.goto(client.url)
        page.get_by_label("text").fill(text)
        expect(page.locator("mark.for")).to_have_text(["ＷＩＮ", "免费"])
        expect(page.locator("mark.against")).to_have_text(["lunch"])
        assert page.locator("p.text").text_content() == text


def test_a_pasted_mail_is_judged_as_the_mail_itself(page, tmp_path):
    letter = mail("Hello", "大奖 at", "gb2312")
    with serving(mail_model(), tmp_path) as client:
        page.goto(client.url)
        page.get_by_label("A mail").fill(letter.decode("gb2312"))
        expect_answer(page, mail_model().predict_one(mail_row(letter)))
        expect(page.locator("mark.for").first).to_have_text("大奖")


def test_many_classes_and_a_service_that_has_gone(page, tmp_path):
    table = {"text": [f"word{n}" for n in range(150)] * 2, "intent": list(range(150)) * 2}
    with quietly():
        model = pusu.train(table, "intent", classic=True, columns={"text": "text"})
    with serving(model, tmp_path) as client:
        page.goto(client.url)
        page.get_by_label("text").fill("word42")
        expect_answer(page, model.predict_one({"text": "word42"}))
        expect(page.locator("#classes li")).to_have_count(6)
        expect(page.locator("#others")).to_contain_text("144 classes")

    page.get_by_label("text").fill("word43")
    expect(page.get_by_role("status")).to_have_text("The service does not answer.")
    expect(page.locator("#classes li")).to_have_count(0)
