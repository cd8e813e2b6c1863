"""The HTML report, in a real browser."""

import pytest

from tests.support.packages import RIGHT, SLOW, data, write

MARKUP = "</pre></title><img src=x onerror=document.title=1><script>document.title=1</script>"


@pytest.mark.parametrize("command", ["judge", "verify"])
def test_the_page_stands_alone_and_a_programs_output_stays_text(browser, cli, tmp_path, command):
    hostile = 'submissions/wrong_answer/"><img src=x>.sh'
    files = {"problem.yaml": "", ".timelimit": "0.2", **data(secret=[1, 2])}
    files |= {"data/secret/1.in": MARKUP, hostile: "cat; cat /dev/stdin >&2"}
    files |= {"submissions/other/a.sh": SLOW, "submissions/other/b.sh": RIGHT}
    write(tmp_path, files)
    cli(command, *([hostile] if command == "judge" else []), ".", "--html", "r.html", cwd=tmp_path)
    page, requests = browser.new_context(bypass_csp=True).new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url := (tmp_path / "r.html").as_uri())
    assert (requests, page.title()) == ([url], f"{tmp_path.name} · judgebox")
    assert page.locator("img, script").count() == 0
    assert page.locator("details").last.locator("pre").all_text_contents() == [
        MARKUP,
        MARKUP,
        "2\n",
        MARKUP,
    ]
    assert page.locator("tr").last.locator(".cell").first.get_attribute("title") == "secret/1: WA"
    if command == "verify":
        plot = page.locator("tr", has_text="other/a.sh").locator("svg").first
        dot, limit = (plot.locator(each).bounding_box() for each in ("circle", ".limit"))
        assert dot["x"] + dot["width"] > limit["x"]
