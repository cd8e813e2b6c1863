"""The page, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.packages import data, write

MARKUP = "</pre><img src=x onerror=document.title=1><script>document.title=1</script>"

expect.set_options(timeout=60_000)


@pytest.fixture
def page(browser):
    with browser.new_context(bypass_csp=True) as context:
        yield context.new_page()


def judge(page, source):
    page.select_option("#language", "bash")
    page.fill("#source", source)
    page.click("#judge")


def test_own_input_runs_and_output_stays_text(page, server):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(server.url)
    page.fill("#input", MARKUP)
    page.fill("#answer", "other")
    judge(page, "tee /dev/stderr")
    expect(page.locator("#summary")).to_have_text("WA0 of 1 tests passed")
    assert page.locator("pre").all_text_contents()[1:] == [MARKUP, MARKUP]
    assert (page.title(), page.locator("img").count()) == ("judgebox", 0)
    page.goto(f"{server.url}/docs")
    expect(page.get_by_text("/run_code")).to_be_visible()
    assert all(url.startswith(server.url) for url in requests)


def test_a_problems_tests_arrive_one_by_one_behind_a_token(browser, serve, tmp_path):
    write(tmp_path / "set/<b>twice", data(t=[1, 2, 50]))
    server = serve("--token", "secret", "--problems", tmp_path / "set")
    (page := browser.new_page()).goto(server.url)
    page.fill("#token", "secret")
    page.keyboard.press("Tab")
    page.select_option("#problem", label="<b>twice")
    judge(page, "read n; ((n < 50)) || sleep $n; echo 2")
    expect(page.locator("#tests .badge")).to_have_text(["AC", "WA"])
    expect(page.locator("#tests tr").first).to_contain_text("MiB")
    page.click("#cancel")
    expect(page.locator("#summary")).to_have_text("Cancelled.")
