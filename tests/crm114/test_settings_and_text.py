"""mailfilter.cf, CRM114's regexes, and the text that the scripts classify."""

import base64
import random
import subprocess
import time

import pytest

from crmpy.engines.classic.classifier import TextClassifier
from crmpy.errors import SettingsError
from crmpy.mailfilter import posix_regex, script_base64
from crmpy.mailfilter.mailfilter_cf import read_crm114_settings
from crmpy.mailfilter.posix_regex import PosixPattern
from crmpy.mailfilter.priority import priority_pr
from crmpy.mailfilter.rewrites import rewrite
from crmpy.mailfilter.script_base64 import decode_like_openssl
from crmpy.mailfilter.script_text import trainer_text, without_repeated_copy
from crmpy.settings import Recipe, Settings
from tests.crm114.homes import FILTER, NARROW, REAVER, Twins
from tests.support import program

CONFIG = b"""\
:clf: /osb/
# :clf: /winnow/
  :clf:\t/OSBF microgroom/  the last one wins
:lcr: /[a-z/]+/
:thick_threshold: /7/
:spam_threshold: /-2.5/
:rewrites_enabled: /yes, please/
:unfinished: /
"""


def read(folder, config):
    (folder / "mailfilter.cf").write_bytes(config)
    return read_crm114_settings(str(folder))


@pytest.mark.parametrize(
    ("mark", "ending"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n"), (b"", b"\r")]
)
def test_reading_mailfilter_cf(tmp_path, mark, ending):
    content = mark + CONFIG.replace(b"\n", ending)
    (tmp_path / "rewrites.mfp").write_bytes(b"a>->b\n")
    settings = read(tmp_path, content)
    recipe = settings.recipe
    assert (recipe.classifier, recipe.flags) == ("osbf", "microgroom")
    assert recipe.token_pattern == "[a-z/]+"
    assert (settings.good_threshold, settings.spam_threshold) == (7, -2.5)
    assert (settings.rewrites, settings.priority_list) == (b"a>->b\n", b"")


def test_only_settings_that_change_a_score_are_refused(tmp_path):
    read(tmp_path, b":clf: //\n:general_fails_to: /me/\n:mime_decoder: /normalizemime/\n")
    for config in (b"", b":clf: /osb winnow/", b":clf: /osb/\n:decision_length: /nan/"):
        with pytest.raises(SettingsError, match=r"mailfilter\.cf"):
            read(tmp_path, config)


def test_rule_files_as_windows_saves_them():
    assert priority_pr(b"a friend\n", b"\xef\xbb\xbf+friend$\r\n\r\n-\r\n") == 999.99
    assert priority_pr(b"a stranger\n", b"\xef\xbb\xbf+friend$\r\n\r\n-\r\n") is None
    assert rewrite(b"abc", b"\xef\xbb\xbfb>->-\r\n", forwards=False) == b"a-c"


def random_pattern(generator, depth=0):
    atoms = [b"a", b"b", b"c", b".", b"[ab]", b"[^a]", b"[]a-b]", b"[[:space:]]", rb"\w", rb"\."]

    def piece():
        if depth < 1 and generator.random() < 0.2:
            atom = b"(%b)" % random_pattern(generator, depth + 1)
        else:
            atom = generator.choice(atoms)
        return atom + generator.choice([b"", b"", b"", b"*", b"+", b"?"])

    def branch():
        return b"".join(piece() for _ in range(generator.randint(1, 3)))

    pattern = b"|".join(branch() for _ in range(generator.choice([1, 1, 2])))
    return pattern if depth else generator.choice([b"%b", b"%b", b"^%b", b"%b$"]) % pattern


@pytest.mark.parametrize("by_line", [False, True])
def test_regexes_match_what_crm_matches(by_line):
    generator = random.Random(by_line)
    text = b"c.ab ba\nabc]\ncaab \xe9B9_\\ bcc"
    patterns = [random_pattern(generator) for _ in range(120)]
    patterns += (
        rb"a|ab|abc a.*?c [\d]+ \d\w \<ba\> (?i)b9 a{2,3}b *a \Qc.\E \x61\x{62} (c)\1".split()
    )
    flags = "<nomultiline>" * by_line
    script = f"-{{ match {flags} (:found:) /:*:_env_PATTERN:/; output /[:*:found:]/ }}"
    for pattern in patterns:
        command, environment = [program("crm"), script], {b"PATTERN": pattern}
        theirs = subprocess.run(command, input=text, env=environment, capture_output=True).stdout
        span = PosixPattern(pattern, by_line).search(text)
        assert (b"[%b]" % text[slice(*span)] if span else b"") == theirs, pattern


def test_each_token_search_starts_afresh():
    assert PosixPattern(b"^..").spans(b"abcde") == [(0, 2), (2, 4)]
    assert PosixPattern(b"^.|b", caret_matches=False).spans(b"abc") == [(1, 2)]
    assert PosixPattern(b"b*").spans(b"abbab") == [(1, 3), (4, 5)]


@pytest.mark.parametrize(
    "pattern",
    [
        b"(a",
        b"[a",
        b"a**",
        b"a{2,1}",
        b"(ab){~1}",
        b"[[:word:]]",
        b"a\\",
        b"(?=a)",
        rb"\3",
        b"((a{200}){200}){200}",
        b"(" * 12 + b"a" + b"){2}" * 12,
        b"(" * 17 + b"a" + b")+" * 17,
        b"(" * 5000 + b")" * 5000,
    ],
    ids=lambda pattern: pattern[:20].decode(),
)
def test_a_regex_that_cannot_be_used_is_named(pattern):
    with pytest.raises(SettingsError, match=r"^rules\.mfp: the regex"):
        PosixPattern(pattern, where="rules.mfp").check()


def test_runaway_matching_is_stopped(monkeypatch):
    monkeypatch.setattr(posix_regex, "MOST_SECONDS", 0.05)
    with pytest.raises(posix_regex.RegexTimeoutError):
        PosixPattern(b"(a|aa)*(a|aa)*(.)\\3[bc]").search(b"a" * 20_000)


def test_mail_that_makes_a_rule_run_away_is_judged_without_that_rule(monkeypatch):
    monkeypatch.setattr(posix_regex, "MOST_SECONDS", 0.05)
    slow, text = b"(a|aa)*(a|aa)*(.)\\3[bc]", b"a" * 20_000 + b" end"
    assert priority_pr(text, b"+%b\n-end\n" % slow) == -999.99
    assert rewrite(text, b"%b>->x\nend>->END\n" % slow, False) == text[:-3] + b"END"


def test_the_rules_of_a_list_share_their_time(monkeypatch):
    monkeypatch.setattr(posix_regex, "MOST_SECONDS", 0.3)
    slow, text = b"(a|aa)*(a|aa)*(.)\\3[bc]", b"a" * 20_000 + b" end"
    started = time.process_time()
    assert priority_pr(text, b"+%b\n" % slow * 10 + b"-e[a-z]+\n") == -999.99
    assert rewrite(text, b"%b>->x\n" % slow * 10 + b"e[a-z]+>->END\n", False).endswith(b"END")
    assert time.process_time() - started < 3


@pytest.mark.parametrize("rule", [b"-.*@spam[0-9]+", b"-[a-z]+@spam[0-9]+"])
def test_a_long_line_does_not_outlast_a_rule_with_a_leading_repeat(rule):
    line = b"@spam" + b"a" * 300_000 + b"\n"
    assert priority_pr(line + b"x@spam1\n", rule) == -999.99
    assert priority_pr(line, rule) is None


def test_near_misses_are_not_searched_again_for_each_base64_header():
    header = b"content-transfer-encoding: base64"
    text = (header + b" ") * 400 + b"a\na " * 50_000 + b"QUJD\nREVG\n " * 400
    started = time.process_time()
    assert script_base64.expand(text, header, b"done").endswith(b"ABCDEF " * 400)
    assert time.process_time() - started < 2


def test_a_fixed_pattern_is_found_behind_many_near_misses():
    assert PosixPattern(b"[ ]aa").search(b"a" * 5000 + b" aa") == (5000, 5003)


def test_a_rewrite_sees_what_the_last_one_made():
    assert rewrite(b"aaabbb c", b"ab>->\n", False) == b" c"
    assert rewrite(b"aaabbb c", b"ab>-->\n", forwards=True) == b"aabb c"


def test_damaged_base64_decodes_as_with_openssl():
    openssl = program("openssl")
    if b" 3.0." not in subprocess.run([openssl, "version"], capture_output=True).stdout:
        pytest.skip("later releases of OpenSSL treat damage differently")
    generator = random.Random(1)
    near_a_block = [50, 500, 1000, 1022, 1023, 1024, 1025, 1500, 2047, 2048, 2100]
    for _ in range(150):
        data = base64.b64encode(generator.randbytes(generator.randrange(100, 3000)))
        width = generator.choice([76, 75, 60, 21])
        lines = [data[at : at + width] for at in range(0, len(data), width)]
        for _ in range(generator.randrange(3)):
            fault = generator.choice([b"abc", b"a!", b"QQ==", b"=", b"a=b", b"A" * 70 + b"!"])
            lines.insert(generator.choice([0, len(lines), generator.randrange(len(lines))]), fault)
        for _ in range(generator.choice([0, 1, 3])):
            lines.insert(0, generator.choice([b"A", b"!"]) * generator.choice(near_a_block))
        text = b"\n".join(lines) + b"\n"
        theirs = subprocess.run([openssl, "base64", "-d"], input=text, capture_output=True).stdout
        assert decode_like_openssl(text) == theirs


def test_base64_and_rewrites_on_real_mail(tmp_path, real_mail):
    rules = b"<[^>]*>>-->Tag\n  >--> \n[0-9]+\\.[0-9]+>->Number\n^Received>->Hop\nthe>-->e th\n"
    settings = NARROW | {"log_to_allmail.txt": "no"}
    twins = Twins(tmp_path, settings, {"rewrites.mfp": rules})
    encoded = [message for message, _ in real_mail if b"Encoding: base64" in message[:9000]]
    for message in encoded[:12]:
        # The original logs the very text that it learns.
        twins.theirs(FILTER, "--learnfile=log", stdin=message)
        ours = trainer_text(message, read_crm114_settings(str(twins.ours.path)))
        assert ours == (twins.theirs / "logtext.txt").read_bytes()
        (twins.theirs / "logtext.txt").unlink()
        for home in twins.both:
            (home / "spam.css").write_bytes((twins.theirs / "log.css").read_bytes())
        twins.agree(REAVER, "--stats_only", stdin=message)


def test_dropping_the_echo_keeps_every_feature_and_their_order():
    recipe, generator, shortened = Recipe("osb"), random.Random(2), 0
    classifier = TextClassifier(recipe)

    def distinct(text):
        features = classifier.extract(text)
        keys = zip(features.h1[: features.count], features.h2, strict=False)
        return list(dict.fromkeys(keys))

    for _ in range(300):
        words = [b"a", b"bc", b" ", b"\n", b"\xe9" * 40, b"\0", b"x" * 70]
        message = b"".join(generator.choices(words, k=generator.randrange(60)))
        text = trainer_text(message, Settings(recipe))
        shortened += without_repeated_copy(text, recipe) != text
        assert distinct(without_repeated_copy(text, recipe)) == distinct(text)
    assert shortened > 20
