"""CRM114 directories to run crmpy-crm in, and twins of them for the original scripts."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from crmpy.crm114.programs.css_writing import updating
from crmpy.engines.classic.classifier import TextClassifier
from crmpy.mailfilter.mailfilter_cf import read_crm114_settings
from tests.support import program, unavailable

DEBIAN = Path("/usr/share/crm114")
REAVER, FILTER, TRAINER = "mailreaver.crm", "mailfilter.crm", "mailtrainer.crm"
FOLDERS = "--good=good/", "--spam=spam/"

HEADER = b"From: a@example.org\nSubject: hello there\nMessage-Id: <1@example.org>\nTo: me\n\n"
GOOD_WORDS = b"the agenda for our project review tomorrow at noon in room five with the team\n"
SPAM_WORDS = b"buy cheap pills now casino winner free money click here today only one offer\n"
GOOD, SPAM, UNSURE = HEADER + GOOD_WORDS, HEADER + SPAM_WORDS, HEADER + b"nothing known\n"

# Thresholds that the two short texts above can reach.
NARROW = {"thick_threshold": "3", "good_threshold": "3", "spam_threshold": "-3"}
OWN_SETTINGS = {
    "clf": "osb unique microgroom",
    "add_headers": "yes",
    "rewrites_enabled": "yes",
    "text_cache": "reaver_cache",
    "spam_flag_subject_string": "ADV:",
    **NARROW,
}
_NO_RULES = {f"{name}.mfp": b"" for name in ("priolist", "rewrites", "whitelist", "blacklist")}
_MOMENT = re.compile(rb"\d{8}_\d{6}_\d{6}_")
_ENGINE = re.compile(rb"(X-CRM114-Version: \S+) \( .* \) (M[RF]-)")


def comparable(data):
    """Without the time in cache IDs, and the name of the regex library."""
    return _ENGINE.sub(rb"\1 \2", _MOMENT.sub(b"", data))


def in_folders(mail):
    folder = {True: "spam", False: "good"}
    return {f"{folder[spam]}/{n:04}": message for n, (message, spam) in enumerate(mail)}


def made_up_folders(good, spam):
    def text(label, n):
        return b" ".join(b"%b%dword%d" % (label, n, k) for k in range(30)) + b" buy cheap pills"

    mail = [(GOOD if n == 1 else text(b"good", n), False) for n in range(good)]
    return in_folders(mail + [(SPAM if n == 1 else text(b"spam", n), True) for n in range(spam)])


class Home:
    """A directory, and the command that runs a script in it."""

    def __init__(self, path, command="crmpy-crm"):
        self.path = path
        self.command = command

    def __truediv__(self, name):
        return self.path / name

    def fill(self, settings, files=(), stock=b"", trained=True):
        self.path.mkdir(exist_ok=True)
        lines = "".join(f":{name}: /{value}/\n" for name, value in settings.items())
        contents = {"mailfilter.cf": stock + lines.encode(), **_NO_RULES, **dict(files)}
        for name, content in contents.items():
            (self / name).parent.mkdir(exist_ok=True)
            (self / name).write_bytes(content)
        if trained:
            recipe = read_crm114_settings(str(self.path)).recipe
            classifier = TextClassifier(recipe.replace(buckets=20011))
            with updating(
                classifier, [str(self / "nonspam.css"), str(self / "spam.css")]
            ) as stores:
                classifier.learn(GOOD_WORDS, stores[0])
                classifier.learn(SPAM_WORDS, stores[1])
        return self

    def run(self, *arguments, stdin=b"", code=0):
        result = subprocess.run(
            [self.command, *arguments],
            input=stdin,
            capture_output=True,
            cwd=self.path,
            env={**os.environ, "LC_ALL": "C"},
            timeout=240,
        )
        assert code in (None, result.returncode), result.stderr[:200]
        return result

    def __call__(self, *arguments, stdin=b"", code=0):
        return self.run(*arguments, stdin=stdin, code=code).stdout

    def statistics(self):
        return [(self / name).read_bytes() for name in ("nonspam.css", "spam.css")]

    def files(self):
        found = [path for path in self.path.rglob("*") if path.is_file() and path.suffix != ".crm"]
        named = ((os.fsencode(path.relative_to(self.path)), path.read_bytes()) for path in found)
        return sorted(
            (comparable(name), content if name.endswith(b".css") else comparable(content))
            for name, content in named
        )


class Twins:
    """The same directory twice, under Debian's mailfilter.cf: for us, and for the originals."""

    def __init__(self, path, settings=NARROW, files=(), trained=True):
        if not (DEBIAN / REAVER).exists():
            unavailable("Debian's crm114 package is not installed")
        stock = (DEBIAN / "mailfilter.cf").read_bytes()
        self.ours = Home(path / "ours").fill(settings, files, stock, trained)
        self.theirs = Home(path / "theirs", program("crm"))
        self.both = self.ours, self.theirs
        shutil.copytree(self.ours.path, self.theirs.path)
        for script in DEBIAN.glob("*.crm"):
            Path(shutil.copy(script, self.theirs.path)).chmod(0o755)

    def agree(self, *arguments, stdin=b""):
        """Both print the same and exit alike. The result is what we printed."""
        ours, theirs = (home.run(*arguments, stdin=stdin, code=None) for home in self.both)
        if b"*ERROR*" in theirs.stdout:
            raise AssertionError("the original faulted")
        assert comparable(ours.stdout) == comparable(theirs.stdout), ours.stderr
        assert ours.returncode == theirs.returncode
        return ours.stdout

    def have_the_same_files(self):
        ours, theirs = self.ours.files(), self.theirs.files()
        assert [name for name, _ in ours] == [name for name, _ in theirs]
        assert [mine[0] for mine, other in zip(ours, theirs, strict=True) if mine != other] == []
