import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy import Filter, Recipe
from crmpy.database.configuration import load_settings, read_table
from crmpy.database.editing import set_setting
from crmpy.errors import SettingsError
from crmpy.guard.isolation import run_watched
from crmpy.settings import toml
from tests.letters import SMALL, configure, letter, trained


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("spam_treshold = -3", "'spam_treshold' is not a setting; did you mean 'spam_threshold'"),
        ("Good_Threshold = 3", "did you mean 'good_threshold'"),
        ('good_threshold = "3"', "good_threshold must be a number"),
        ("good_threshold = nan", "good_threshold must be a number"),
        ('allow = "a@example.org"', "allow must be a list"),
        ("ledger_megabytes = -1", "ledger_megabytes must be a whole number"),
        ("format = 2", "needs a newer crmpy"),
        ("good_threshold = 3,5\n", "line 1"),
        ("[serve]\nspam_threshold = -3", "move spam_threshold above"),
        ('classifier = "bayes"', "classifier must be one of"),
        ('hash = "h64"\ntoken_hash = "strnhash"', "h64 needs a 64-bit token hash"),
        ('classifier = "winnow"\nstore = "sdm"', "not winnow"),
    ],
)
def test_mistakes_are_named(tmp_path, text, complaint):
    (tmp_path / "crmpy.toml").write_text(text)
    with pytest.raises(SettingsError, match=complaint):
        load_settings(str(tmp_path))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("history_days\u00a0= 30", "no-break space"),
        ("\u200bhistory_days = 30", "zero width space"),
        ("spam_threshold = \u22123", "minus sign"),
        ("allow = [\u201ca@b.example\u201d]", "curly quotes"),
        ('flags = \u201cunique"', "curly quotes"),
        ('flags = "unique', "quote is left open"),
        ("flags = 'unique", "quote is left open"),
        ('allow = ["a.example"', "no closing ]"),
        ('allow = ["a.example" "b.example"]', "comma between"),
        ('allow = "a.example", "b.example"', "need brackets"),
        ("allow = [a.example]", "needs quotes"),
        ("site_reports = 3", "site_reports is on line 2 already"),
        ("spam_headers = True", "true or false, in lower case"),
        ('history_days = "30"', "whole number, 0 or more, with no quotes"),
        ("good_threshold = 3,5", "write a number"),
        ("history_days: 30", "name = value"),
        ("history_days =", "value is missing"),
        ("; history_days = 30", "comment starts with #"),
        ('token_pattern = "\\w+"', "backslash"),
        ('format = "1"', "format = 1, with no quotes"),
        ("relay = 10026", "belong under \\[serve]"),
        ("[server]", "did you mean 'serve'"),
        ("[serve", "name alone on its line"),
        ('store = "disk"', "store must be one of"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_slip_is_named_with_its_line(tmp_path, line, cause, end):
    lines = ["# Ann's \u201csettings\u201d", "site_reports = 5", line, "ledger_megabytes = 9", ""]
    (tmp_path / "crmpy.toml").write_bytes(end.join(lines).encode())
    with pytest.raises(SettingsError, match=f"crmpy.toml: line 3: .*{cause}"):
        load_settings(str(tmp_path))


@given(st.lists(st.sampled_from([*"a=\"'[]{},.#\\\n\r \0\u00a0", "allow", "[aliases]", "1"])))
def test_any_text_gives_settings_or_one_line(pieces):
    try:
        outcome = toml.parse("".join(pieces).encode(), "no such file")
    except SettingsError as error:
        outcome = str(error)
    assert isinstance(outcome, dict) or outcome.startswith("no such file: ")


def test_advice_fits_the_file(tmp_path):
    path = tmp_path / "crmpy.toml"
    path.write_text('# history_days = 30\ndeny = []\n[serve]\ndeny = ["b.example"]\n')
    with pytest.raises(SettingsError, match=r"line 4: .* merge it into line 2"):
        load_settings(str(tmp_path))
    assert toml.advice(str(path), "history_days", "30").startswith("put history_days = 30 at the")
    path.write_text("[serve]\nworkers = 2\n")
    set_setting(str(tmp_path), "history_days", 0)
    assert toml.advice(str(path), "history_days", "30").startswith("change line 1 of")


@pytest.mark.parametrize(
    "slip",
    ["histroy_days = 3", 'flags = "open', "deny = []", "spam_threshold = 500", "numeric = false"],
)
def test_an_open_filter_keeps_its_last_good_settings(tmp_path, caplog, slip):
    configure(trained(tmp_path), 'deny = ["bad.example"]\nhistory_days = 7')
    good = (path := tmp_path / "crmpy.toml").read_text()
    denied = letter(1, False, "x@bad.example")
    with Filter.open(tmp_path) as running:
        running.prepare()
        configure(tmp_path, slip)
        time.sleep(0.02)
        assert running.classify(denied).label == "spam"
        assert running.for_user("ann").train(letter(77, True), spam=True)
        assert running.train(letter(78, True), spam=True)
        assert running.classify(denied).label == "spam"
        assert read_table(str(tmp_path))["history_days"] == 7
        assert ["last good settings" in it for it in caplog.messages] == [True]
        path.write_text(good.replace("bad.example", "other.example"))
        time.sleep(0.02)
        assert running.classify(denied).label == "good"
        assert "in force again" in caplog.messages[-1]


def test_an_idle_process_gets_the_last_good_settings_that_another_saw(tmp_path):
    denied = letter(1, False, "x@bad.example")

    def busy_process(_):
        configure(tmp_path, 'deny = ["bad.example"]')
        time.sleep(0.02)
        return running.classify(denied).label

    with Filter.open(trained(tmp_path)) as running:
        running.prepare()
        assert run_watched(busy_process) == "spam"
        configure(tmp_path, "oops")
        assert running.classify(denied).label == "spam"


def test_a_bad_priority_list_stops_no_open_filter(tmp_path):
    (trained(tmp_path) / "priolist.mfp").write_text("-lunch|meeting\n")
    with Filter.open(tmp_path) as running:
        before = running.classify(letter(1, False))
        (tmp_path / "priolist.mfp").write_text("-lunch[\n")
        time.sleep(0.02)
        assert running.classify(letter(1, False)) == before
    assert before.label == "spam"


def test_a_file_saved_on_windows(tmp_path):
    (tmp_path / "crmpy.toml").write_bytes(b'\xef\xbb\xbf\r\nclassifier = "OSB"\r\n')
    with Filter.open(tmp_path) as spam_filter:
        spam_filter.train(letter(0, True), spam=True)
        assert spam_filter.settings.recipe == Recipe("osb")


def test_a_model_is_never_read_under_another_scheme(tmp_path):
    path = trained(tmp_path, SMALL["osb"]) / "crmpy.toml"
    path.write_text(path.read_text().replace('"h1h2"', '"h1"'))
    with pytest.raises(SettingsError, match=r"hash is 'h1', but .* crmpy rebuild"):
        Filter.open(tmp_path).classify(letter(0, True))


def test_crossed_thresholds(tmp_path):
    configure(trained(tmp_path), "good_threshold = -5\nspam_threshold = 5")
    with pytest.raises(SettingsError, match="positive pR is good"):
        Filter.open(tmp_path).classify(letter(0, True))


@pytest.mark.parametrize(
    ("old", "changes", "new"),
    [
        (Recipe("osb", buckets=99), {"classifier": "fused"}, Recipe("fused")),
        (Recipe("osb"), {"hash": "h64"}, Recipe("osb", "h64", "mmh3")),
        (Recipe("fused", "h64"), {"token_hash": "strnhash"}, Recipe("fused", "h1h2", "strnhash")),
        (Recipe("osb", "h1", buckets=99), {"store": "sdm"}, Recipe("osb", "h1", None, "sdm", 99)),
    ],
)
def test_changing_one_part_of_a_recipe(old, changes, new):
    assert old.replace(**changes) == new
