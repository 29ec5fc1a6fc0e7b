import json

import numpy as np
import pytest

from crmpy.engines import numeric
from crmpy.engines.batch import Features
from crmpy.lab import scatter, sdm, sequences
from crmpy.lab.corpus import Corpus, Labelled
from crmpy.lab.page import Page


@pytest.fixture(autouse=True)
def small_trials(monkeypatch):
    for module, name, value in (
        (scatter.distances, "CODES", 100),
        (scatter.capacity, "TRIALS", ((32, 200, 40),)),
        (scatter.mail, "ORDERS", (1,)),
        (sdm.recall, "LOADS", (50, 200, 1600)),
        (sdm.recall, "CUES", 4),
        (sdm.mail, "SIZES", (1 << 16, 1 << 20)),
        (sdm.mail, "ORDERS", (1,)),
        (sequences.recall, "SEEDS", 20),
        (sequences.recall, "SIZES", (4, 128)),
        (sequences.recall, "LEAST_STEPS", 16),
    ):
        monkeypatch.setattr(module, name, value)


def corpus_of(mail):
    messages = [Labelled("", message, spam) for message, spam in mail]
    return Corpus("sample", [spam for _, spam in mail], lambda: iter(messages))


@pytest.fixture
def publish(tmp_path):
    def run(report, mail=None):
        page = Page("Report")
        results = report.report(page, mail and corpus_of(mail), lambda items, *_: items)
        html = page.write(tmp_path, results).read_text()
        assert html.count("<img") >= 2
        assert ("No corpus was given" in html) == (mail is None)
        return json.loads((tmp_path / "results.json").read_text())

    return run


def test_scatter_without_mail(publish):
    results = publish(scatter)
    assert all(abs(row["measured"] - row["paper"]) < 2 for row in results["distances"])
    (risk,) = results["capacity"]["measured"]
    assert risk["measured_pair_risk"] == pytest.approx(risk["predicted_pair_risk"], rel=0.25)


def test_scatter_on_mail(publish, real_mail):
    results = publish(scatter, real_mail[:150])["mail"]
    errors, alone = results["errors"], [error for (error,) in results["alone"].values()]
    assert list(errors) == ["none", "bins", "thermometer", "bar", "scatter"]
    assert len(set(alone)) == 4
    assert errors["scatter"][0] < min(alone) < max(alone) < 30


def test_each_code_gives_its_own_keys_and_the_scatter_code_comes_back():
    def keys(size):
        measurements, batch = numeric.Quantities(), Features()
        measurements.values[numeric.SIZE] = size
        measurements.append_to(batch, 0)
        return frozenset(batch.h1[: numeric.BANKS])

    before, seen, shared = keys(1024), set(), {}
    for code in reversed(scatter.mail.CODES[1:]):
        with scatter.mail.numbers_coded_as(code):
            seen.add(keys(1024))
            shared[code] = [len(keys(1024) & keys(size)) for size in (1200, 2048)]
    assert len(seen) == 4
    assert keys(1024) == before
    assert shared["bins"] == [8, 0]
    assert shared["thermometer"][0] == 7


def test_sdm_without_mail(publish):
    for by_load in publish(sdm)["recall"]["by_load"].values():
        assert by_load["50"]["exact"][4] == 1 > by_load["1600"]["exact"][4]


def test_sdm_on_mail(publish, real_mail):
    results = publish(sdm, real_mail[:100])["mail"]
    for small, large in results["fused"], results["osb"]:
        assert small["sdm"]["fullness"] > large["sdm"]["fullness"] > 0
        assert large["change"]["value"] == pytest.approx(
            large["sdm"]["error"] - large["css"]["error"]
        )


def test_sequences_without_mail(publish):
    results = publish(sequences)
    assert results["table"]["predictions"]["E"] == []
    ungated, *_, cut = (row["length"] for row in results["limits"]["share_right"])
    assert ungated[0] == cut[1] == 1 > 0.5 > ungated[1]


def test_sequences_on_mail(publish, real_mail):
    errors = publish(sequences, real_mail[:120])["mail"]["errors"]
    assert errors["fused"] < errors["header order"] < 40


def test_mail_with_one_order_of_headers_is_no_trial():
    page = Page("Report")
    corpus = corpus_of([(b"Subject: %d\n\nHi" % at, at % 2 == 0) for at in range(20)])
    assert sequences.mail.section(page, corpus, lambda items, *_: items) is None
    assert "cannot show" in page.findings[0][0]


def test_an_order_is_scored_before_it_is_learned():
    bits = sequences.mail.surprises([("a", "b", "c")] * 2, np.array([True, True]))
    assert bits.tolist() == [10, 0]
