import os
import shutil

import duckdb
import pytest
from playwright.sync_api import sync_playwright
from selectolax.lexbor import LexborHTMLParser

from pipeline.curate import curate

ATTACK = (
    "</p></td></title><script>document.title = 'ran'</script><img src=x onerror=\"alert(1)\">"
    "<a href=\"javascript:alert(2)\">link</a><style>@import 'x.css';</style> {{ 6 * 7 }}"
)


def table(page, selector):
    rows = [[cell.text() for cell in row.css("td")] for row in page.css(f"{selector} tr")]
    return {row[0]: [int(n.replace(",", "") or 0) for n in row[1:-1]] for row in rows if row}


def test_its_numbers_are_those_of_the_parquet_files(sample_corpus):
    def counted(column, files="data/*/*"):
        query = f"select {column} as k, count(*) from '{sample_corpus}/{files}.parquet' group by 1"
        return {key: [count] for key, count in duckdb.sql(query).fetchall() if key is not None}

    page = LexborHTMLParser((sample_corpus / "report.html").read_text())
    for name in ("language", "domain", "topic"):
        assert table(page, f"#{name}s") == counted(name)
    assert table(page, "#sites").items() <= counted("split_part(url, '/', 3)").items()
    funnel = table(page, "#funnel")
    assert {stage: row[:1] for stage, row in funnel.items() if row[0]} == counted(
        "stage", "removed/*"
    )
    query = f"select count(*), sum(strlen(text)) // 4 from '{sample_corpus}/data/*/*.parquet'"
    assert [tuple([*funnel.values()][-1][1:])] == duckdb.sql(query).fetchall()
    rules = {
        r.css_first("h3").text(): r.css_first("span").text().split()[0] for r in page.css(".rule")
    }
    reasons = counted("stage || '.' || reason", "removed/*")
    assert {rule: [int(n)] for rule, n in rules.items() if n != "0"} == reasons
    urls = {item.text() for item in page.css("#random small bdi")}
    assert len(urls) == 60
    assert urls <= counted("url").keys()
    assert "pass it on to a friend" in page.css_first("#lines").text()


def test_crawled_text_is_inert_in_a_browser(tmp_path, write_jsonl):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("needs chromium on PATH")
    rows = [{"url": f"javascript:alert({n})//{ATTACK}", "text": f"{ATTACK}\n{n}"} for n in range(9)]
    rows += [
        {"url": "http://<b>x<script>/", "text": f"{ATTACK} {n}", "id": ATTACK} for n in range(9)
    ]
    curate([write_jsonl(tmp_path / "in.jsonl", rows)], tmp_path / "out")

    url, events = (tmp_path / "out/report.html").as_uri(), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda request: events.append(request.url))
        for name in ("console", "pageerror", "dialog"):
            page.on(name, lambda event: events.append(event))
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto(url)
        for summary in page.locator("summary").all():
            summary.click()
        assert "<script>document.title = 'ran'</script>" in page.inner_text("body")
        assert "javascript:alert(" in page.inner_text("body")
        assert page.locator("script, img, a:not([href^='#'])").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert (page.title(), events) == ("out · crawlmill report", [url])
