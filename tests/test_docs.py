"""The docs' `sh` and `python` blocks run, and their links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys

import pytest

import crmpy
from crmpy.mail.stores.mailboxes import read_mail
from crmpy.settings.keys import TOP_KEYS
from tests.support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("[cf]*/README.md")])
SAMPLE = ROOT / "corpora/sample"


def blocks(page):
    return re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page.read_text())


def name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture
def home(tmp_path):
    (tmp_path / "corpus/full").mkdir(parents=True)
    (tmp_path / "corpus/data").mkdir()
    shutil.copy(SAMPLE / "new-spam.eml", tmp_path / "message.eml")
    index = []
    for label in ("spam", "ham"):
        box = shutil.copy(SAMPLE / f"{label}.mbox", tmp_path)
        for number, (_, message) in enumerate(read_mail([box], print)):
            (tmp_path / f"corpus/data/{number:02}-{label}").write_bytes(message)
            index.append((number, f"{label} ../data/{number:02}-{label}\n"))
    (tmp_path / "corpus/full/index").write_text("".join(line for _, line in sorted(index)))
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name)
def test_the_commands_run(page, home):
    for language, code in blocks(page):
        command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        environment = os.environ | {"HOME": str(home)}
        done = subprocess.run(command, cwd=home, env=environment, input=b"", capture_output=True)
        assert done.returncode == 0, f"{code}\n{done.stderr.decode()}"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]


def test_every_public_name_and_setting_is_in_the_reference():
    page = (ROOT / "docs/reference/python.md").read_text()
    members = [*dir(crmpy.Filter), *dir(crmpy.Verdict), *dir(crmpy.Evidence)]
    public = [*crmpy.__all__, *(it for it in members if not it.startswith("_"))]
    assert [it for it in public if not re.search(rf"`(\w+\.)?{it}\b", page)] == []
    page = (ROOT / "docs/reference/settings.md").read_text()
    assert [it for it in TOP_KEYS if not re.search(rf"`\[?{it}]?`", page)] == []
