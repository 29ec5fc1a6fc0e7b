import csv
import json
import re

import mmh3
import numpy as np
import pytest
from click.testing import CliRunner
from selectolax.lexbor import LexborHTMLParser

from crmpy.cli.progress import track
from crmpy.cli.report import command
from crmpy.engines.classic import windows
from crmpy.lab.corpus import read_corpus
from crmpy.lab.hashes import accuracy, avalanche, hard_tokens, scale
from crmpy.lab.hashes.census import Census, distinct
from crmpy.lab.hashes.claims import judge_claims, recommend
from crmpy.lab.hashes.collisions import count_collisions
from crmpy.lab.hashes.lookups import LOADS, measure_lookups
from crmpy.lab.hashes.study import run_study
from crmpy.lab.hashes.variants import CRM114, H1, H1_MMH3, H1H2_MMH3, H64, VARIANTS, ideal_loss
from tests.cli.test_eval import write_corpus

# Each pair has one hash under strnhash, and so do all phrases that differ only in them.
TWINS = b"1050371 <script>x</script> =cmd() 1158570 <script>x</script> =cmd()"


@pytest.fixture(autouse=True)
def small_study(monkeypatch):
    monkeypatch.setattr(hard_tokens, "TOKENS", 1000)
    monkeypatch.setattr(avalanche, "SAMPLES", 200)
    monkeypatch.setattr(accuracy, "CLASSIFIERS", ("osb",))
    monkeypatch.setattr(scale, "BITS", (8, 32))
    monkeypatch.setattr(scale, "UNGROOMED_BUCKETS", 500_009)


def strnhash(token):
    state = len(token)
    for byte in token:
        state ^= byte * 0x01010101
        state = (state + (state >> 12 & 0xFFFF)) % 2**32
        state = (state << 24 | state & 0xFFFF00 | state >> 24) % 2**32
        state = (state << 3 | state >> 29) % 2**32
    return state


def slow_counts(texts, variant):
    """Tokens, tokens lost, features, features lost, and those lost in the token hash."""
    features = set()
    for text in texts:
        tokens = [None] * 4 + re.findall(rb"[!-~]+", text)
        features |= {
            (tokens[i], tokens[i - d], d) for i in range(4, len(tokens)) for d in (1, 2, 3, 4)
        }
    hash_of = {
        "strnhash": strnhash,
        "mmh3": lambda t: mmh3.hash128(t) % 2**64 if variant == H64 else mmh3.hash(t, signed=False),
    }[variant.token_hash]
    hashes = {token: hash_of(token) for token in {token for token, _, _ in features}}
    hashed = {(hashes[token], hashes.get(other, 0xDEADBEEF), d) for token, other, d in features}
    keys = set()
    for current, earlier, distance in hashed:
        first = current + (3, 5, 11, 23)[distance - 1] * earlier
        second = 7 * current + (13, 29, 51, 101)[distance - 1] * earlier
        whole = {"h1": first % 2**32, "h1h2": (first % 2**32, second % 2**32), "h64": first % 2**64}
        keys.add(whole[variant.hash])
    count = len(features)
    return (
        len(hashes),
        len(hashes) - len(set(hashes.values())),
        count,
        count - len(keys),
        count - len(hashed),
    )


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_a_slow_obvious_count_agrees(real_mail, variant):
    texts = [b"", TWINS, b"\xff", *(message[:16000] for message, _ in real_mail[:150]), TWINS]
    census = Census(texts)
    found = count_collisions(census, variant, *census.hashed(variant))
    ours = found.tokens, found.tokens_lost, found.features, found.lost, found.lost_in_token_hash
    assert ours == slow_counts(texts, variant)
    assert found.single_tokens_lost == found.tokens_lost
    if variant == H1:
        assert found.lost_in_token_hash
        assert found.lost_in_combining


def test_the_spamassassin_corpus_gives_the_documented_counts(real_mail):
    census = Census(message[:16000] for message, _ in real_mail)
    assert (census.token_count, len(census)) == (287_097, 4_205_695)
    expected = {
        H1: (10, 2124),
        CRM114: (10, 2),
        H1_MMH3: (16, 2007),
        H1H2_MMH3: (16, 1),
        H64: (0, 0),
    }
    for variant, lost in expected.items():
        hashes, keys = census.hashed(variant)
        assert (len(hashes) - distinct(hashes), len(keys) - distinct(keys)) == lost


@pytest.mark.parametrize("bits", [10, 20, 26])
def test_the_ideal_loss_is_that_of_random_keys(bits):
    keys = np.random.default_rng(0).integers(0, 2**bits, 500_000)
    assert len(keys) - distinct(keys) == pytest.approx(ideal_loss(len(keys), bits), rel=0.06)


def test_lookups_tell_good_keys_from_bad():
    low = np.random.default_rng(0).permutation(np.arange(1, 10**7, dtype=np.uint64))[:100_000]
    good = measure_lookups(H1, low | low << 32)
    assert good.false_hits == 0
    assert abs(good.spread) < 4
    assert good.probes_to_find[LOADS.index(0.5)] == pytest.approx(1.5, rel=0.05)
    assert good.probes_to_miss[LOADS.index(0.5)] == pytest.approx(2.5, rel=0.05)
    low[-7:] = low[:7]
    bad = measure_lookups(H1, 8 * (low | low << 32))
    assert bad.false_hits == 7
    assert bad.spread_over_power_of_two > 100


def test_a_weak_token_hash_changes_the_verdicts(tmp_path, real_mail, monkeypatch):
    corpus = read_corpus(write_corpus(tmp_path / "mail", real_mail[:400]))

    def verdicts():
        study = run_study(corpus, track, shuffles=2, most_messages=400)
        return [claim.verdict for claim in judge_claims(study)], recommend(study)

    sound, advice = verdicts()
    assert sound[:3] == ["false", "true", "true"]
    assert sound[3] != "true"
    assert "keep its files" in advice.reasons

    def pairs_of_weak_hashes(tokens, *rest, pairs=windows.pairs):
        if tokens.scheme.token_hash == "strnhash":
            np.asarray(tokens.hashes)[:] &= 0b1110000
        pairs(tokens, *rest)

    monkeypatch.setattr(windows, "pairs", pairs_of_weak_hashes)
    weak, advice = verdicts()
    assert weak[3] == "true"
    assert advice.token_hash == "mmh3"
    assert "rebuilding its files may pay" in advice.reasons


def test_a_weak_h1_overturns_the_claim_that_it_is_enough(tmp_path, real_mail, monkeypatch):
    def keys_with_a_short_h1(scheme, features, narrow_keys=windows.narrow_keys):
        if scheme.name == "h1":
            scheme.first_mask = 0xFF
        narrow_keys(scheme, features)

    monkeypatch.setattr(windows, "narrow_keys", keys_with_a_short_h1)
    corpus = read_corpus(write_corpus(tmp_path / "mail", real_mail[:400]))
    study = run_study(corpus, track, shuffles=1, most_messages=400)
    assert judge_claims(study)[1].verdict == "false"
    assert "Avoid h1" in recommend(study).reasons


def report(tmp_path, messages, *options):
    arguments = ["hashes", str(write_corpus(tmp_path / "mail", messages)), "--out", str(tmp_path)]
    done = CliRunner().invoke(command, [*arguments, *options], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    page = LexborHTMLParser((tmp_path / "index.html").read_text())
    return " ".join(done.output.split()), page, json.loads((tmp_path / "results.json").read_text())


def test_the_whole_report(tmp_path, real_mail):
    summary, page, results = report(tmp_path, real_mail[:450], "--shuffles=1", "--messages=400")
    assert len(results["claims"]) == 5
    for claim in results["claims"]:
        assert f"“{claim['text']}”: {claim['verdict']}" in summary
    assert page.css(".finding")[-1].text().startswith("Recommendation: h")
    assert "a random 400 of the 450 messages" in page.text()
    assert len(page.css("img")) == 7
    sizes = {
        (row["arm"]["variant"]["hash"], row["arm"]["buckets"]): row["bytes_per_feature"]
        for row in results["accuracy"]
    }
    assert sizes == {("h1", 0): 8, ("h1", 786_431): 8, ("h1h2", 0): 12, ("h64", 0): 12}
    assert [cut["contrast"]["outcome"] for cut in results["cuts"][:2]] == ["worse", "within noise"]
    with open(tmp_path / "accuracy.csv") as file:
        errors = [float(row["one_minus_roca_percent"]) for row in csv.DictReader(file)]
    assert errors == [row["error"] for row in results["accuracy"]]


def test_one_class_is_said_plainly_and_its_phrases_are_inert(tmp_path):
    summary, page, results = report(tmp_path, [(b"=a() " + TWINS + b" =a() 1158570", True)])
    assert "holds spam but no ham" in summary
    assert results["claims"][1]["verdict"] == "undecided"
    assert results["recommendation"]["hash"] is None
    assert "1050371 <script>x</script>" in [cell.text() for cell in page.css("td")]
    assert not page.css("script")
    with open(tmp_path / "collisions.csv") as file:
        assert "'=a() 1158570" in [row["second"] for row in csv.DictReader(file)]


def test_too_little_mail_is_said_plainly(tmp_path):
    summary, _, results = report(tmp_path, [(b"", True), (b"\xff\n", False)])
    assert "too small to conclude from" in summary
    assert results["claims"][0]["verdict"] == "undecided"
