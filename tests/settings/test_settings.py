import pytest

from crmpy import Filter, Recipe
from crmpy.database.configuration import load_settings
from crmpy.errors import SettingsError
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
