import subprocess
import sys

from tests.support import ROOT


def test_the_man_pages_match_the_commands(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/write-manuals", tmp_path], check=True)
    written = {page.name: page.read_text() for page in tmp_path.iterdir()}
    shipped = {page.name: page.read_text() for page in (ROOT / "man").glob("crmpy*.1")}
    del shipped["crmpy-crm.1"]
    assert shipped == written, "run scripts/write-manuals"
