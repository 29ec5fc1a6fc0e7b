import csv
import json
import sys

import numpy as np
import pytest
from selectolax.lexbor import LexborHTMLParser

from crmpy.errors import UnavailableError
from crmpy.lab.metrics import Estimate
from crmpy.lab.page import Page

MARKUP = """"><script>alert(1)</script><img src=x onerror='y'>&lt;{title}"""


def test_text_stays_text_wherever_it_is_put(tmp_path):
    page = Page(MARKUP)
    page.finding(MARKUP, MARKUP)
    page.heading(MARKUP)
    page.paragraph(MARKUP)
    page.table([MARKUP], [[MARKUP]])
    with page.plot(MARKUP) as figure:
        figure.subplots().plot([1, 2])
    tree = LexborHTMLParser(page.write(tmp_path, {}).read_text())
    for tag in "title", "h1", "b", "h2", "p", "th", "td", "figcaption":
        assert {node.text() for node in tree.css(tag)} == {MARKUP}
    assert not tree.css("script, link, [onerror], [href]")
    (image,) = tree.css("img")
    assert image.attributes["alt"] == MARKUP
    assert image.attributes["src"].startswith("data:image/svg+xml")


def test_no_cell_of_a_csv_is_a_formula(tmp_path):
    formulas = ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "a\n=1", '",=1', "a;=1"]
    page = Page("")
    page.csv("cells", ["text", "number"], [(text, np.float64(-1.5)) for text in formulas])
    page.write(tmp_path, {})
    lines = (tmp_path / "cells.csv").read_text().splitlines()[1:]
    assert [number for _, number in csv.reader(lines)] == ["-1.5"] * len(formulas)
    texts = [text for text, _ in csv.reader(lines)]
    texts += [cell for row in csv.reader(lines, delimiter=";") for cell in row]
    assert not [text for text in texts if text.lstrip().startswith(tuple("=+-@"))]


def test_results_are_strict_json_in_private_files(tmp_path):
    results = {"a": np.arange(2), "b": Estimate(1, 0, np.inf), 3: np.float32("nan")}
    out = Page("").write(tmp_path / "new", results).parent
    assert json.loads((out / "results.json").read_text()) == {
        "version": 1,
        "a": [0, 1],
        "b": {"value": 1, "low": 0, "high": None},
        "3": None,
    }
    assert not any(path.stat().st_mode & 0o077 for path in (out, *out.iterdir()))


def test_without_matplotlib_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(UnavailableError, match="'report' extra"):
        Page("")
