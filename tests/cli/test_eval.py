import json
import os
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser
from sklearn.metrics import roc_auc_score

from crmpy import Filter, Recipe
from crmpy.database.memory import MemoryDatabase
from crmpy.lab.corpus import Labelled, read_corpus
from crmpy.lab.online import run_online
from crmpy.settings import Settings
from tests.support import crmpy


def write_corpus(folder, messages):
    """A TREC index of (message, is_spam) pairs."""
    folder.mkdir(exist_ok=True)
    lines = []
    for number, (message, spam) in enumerate(messages):
        (folder / str(number)).write_bytes(message)
        lines.append(f"{'spam' if spam else 'ham'} {number}\n")
    (folder / "index").write_text("".join(lines))
    return folder


@pytest.mark.parametrize("classifier", ["fused", "osb"])
def test_the_online_run_is_what_a_real_database_does(tmp_path, real_mail, classifier):
    first = real_mail[:45]
    repeated = [(message.replace(b"\n", b"\r\n"), spam) for message, spam in first[:5]]
    relabelled = [(message, not spam) for message, spam in first[5:9]]
    huge = (b"Subject: scan\n\n" + b"many words here\n" * 40_000, False)
    lessons = [*first, *repeated, *relabelled, huge, *real_mail[45:80]]
    run = run_online(
        MemoryDatabase(Settings(Recipe(classifier))), (Labelled("", *m) for m in lessons)
    )
    verdicts = []
    with Filter.create(tmp_path / "db", Recipe(classifier)) as real:
        for message, spam in lessons:
            verdicts.append(real.classify(message))
            real.train(message, spam)
    assert run.scores.tolist() == [verdict.pr for verdict in verdicts]
    assert run.verdicts.tolist() == [verdict.label for verdict in verdicts]
    assert set(run.verdicts[:20]) == {"unsure"}
    assert {"good", "spam"} <= set(run.verdicts)


def test_the_named_thresholds_lose_no_more_ham_than_was_asked(tmp_path, real_mail):
    folder = write_corpus(tmp_path / "mail", real_mail[:400])
    (chosen,) = json.loads(crmpy("eval", folder, "--ham-lost", 2, "--json").stdout)["thresholds"]
    settings = Settings()
    settings.spam_threshold = chosen["spam_threshold"]
    settings.good_threshold = chosen["good_threshold"]
    _, spam, verdicts = run_online(MemoryDatabase(settings), read_corpus(folder).in_order(None))
    assert 0 < (verdicts[~spam] == "spam").mean() <= 0.02


def test_the_json_and_the_page_hold_the_runs_figures(tmp_path, real_mail):
    folder = write_corpus(tmp_path / "mail", real_mail[:400])
    options = ("--classifier", "osb", "--hash", "h1", "--shuffle", 2)
    result = json.loads(crmpy("eval", folder, *options, "--json", "--out", tmp_path / "out").stdout)
    database = MemoryDatabase(Settings(Recipe("osb", "h1")))
    scores, spam, verdicts = run_online(database, read_corpus(folder).in_order(2))
    error = result["one_minus_roca_percent"]
    assert error["value"] == pytest.approx(100 * (1 - roc_auc_score(spam, -scores)))
    assert error["low"] < error["value"] < error["high"]
    expected = {
        "ham_lost": sum((verdicts == "spam") & ~spam),
        "spam_missed": sum((verdicts == "good") & spam),
        "unsure": sum(verdicts == "unsure"),
    }
    curve = result["learning_curve"]
    for name, count in expected.items():
        assert result[name] == sum(stretch[name] for stretch in curve) == count
    assert [(s["first"], s["last"]) for s in curve] == [(1, 50), (51, 100), (101, 200), (201, 400)]
    assert curve[-1]["error_so_far"] == error["value"]
    assert json.loads((tmp_path / "out" / "results.json").read_text()) == result
    page = LexborHTMLParser((tmp_path / "out" / "index.html").read_text())
    assert f"{error['value']:.4f}" in page.css_first(".finding").text()
    assert len(page.css("img")) == 3


def test_a_users_mailboxes_are_evaluated_without_touching_their_database(tmp_path, real_mail):
    for number, (message, spam) in enumerate(real_mail[:60]):
        box = tmp_path / ("Junk" if spam else "Inbox") / "cur"
        box.mkdir(parents=True, exist_ok=True)
        (box / str(number)).write_bytes(message)
    text = crmpy("eval", "--spam", tmp_path / "Junk", "--ham", tmp_path / "Inbox").stdout.decode()
    assert f"{sum(spam for _, spam in real_mail[:60])} spam" in text
    assert "(1-ROCA)%" in text
    assert "too small to conclude from" in text
    assert not Path(os.environ["XDG_DATA_HOME"]).exists()


def test_what_cannot_be_evaluated_is_refused_in_one_line(tmp_path):
    folder = write_corpus(tmp_path / "mail", [(b"Subject: a\n\nb\n", True)])
    assert b"holds spam but no ham" in crmpy("eval", folder, code=os.EX_DATAERR).stderr
    assert b"No such file" in crmpy("eval", tmp_path / "absent", code=os.EX_NOINPUT).stderr
    assert b"either a CORPUS" in crmpy("eval", code=os.EX_USAGE).stderr
    assert b"either a CORPUS" in crmpy("eval", folder, "--spam", folder, code=os.EX_USAGE).stderr


def test_a_message_that_is_no_longer_kept_can_still_be_relabelled(real_mail):
    keeping, forgetful = Settings(Recipe("osb")), Settings(Recipe("osb"))
    forgetful.ledger_megabytes = 0
    learners = MemoryDatabase(keeping), MemoryDatabase(forgetful)
    for database in learners:
        for message, spam in [*real_mail[:5], (real_mail[0][0], not real_mail[0][1])]:
            database.train(message, spam)
    assert learners[0].images == learners[1].images
