"""Databases that earlier releases wrote must open, whole, and score as they did.

tests/stored/ has an archive for each format version, which is never rewritten. In it are a
database for each recipe of `letters.SMALL`, trained on `lessons(12)`, and scores.json.
"""

import json
import tarfile

import pytest

from crmpy import Filter
from crmpy.database.check import check
from tests.letters import lessons, scores
from tests.support import ROOT


@pytest.mark.parametrize("archive", sorted(ROOT.glob("tests/stored/*")), ids=lambda path: path.name)
def test_what_a_release_stored_still_works(tmp_path, archive):
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    recorded = json.loads((tmp_path / "scores.json").read_text())
    assert "fused" in recorded
    for name, expected in recorded.items():
        assert check(str(tmp_path / name)) == []
        assert scores(tmp_path / name) == pytest.approx(expected)
        with Filter.open(tmp_path / name) as spam_filter:
            assert spam_filter.submit(lessons(13)) == {"already known": 24, "learned": 2}
            assert spam_filter.forget(lessons(1)[0].message)
