"""Databases that earlier releases wrote must open, whole. CRM114's classifiers score as before."""

import json

import pytest

from crmpy import Filter
from crmpy.database.maintenance.check import check
from crmpy.database.state import FORMAT
from tests.letters import lessons, scores
from tests.stored import format_of, unpack


def test_what_a_release_stored_still_works(tmp_path):
    recorded = json.loads((unpack("format-1", tmp_path) / "scores.json").read_text())
    assert {"fused", "osb"} <= recorded.keys()
    for name, expected in recorded.items():
        db = tmp_path / name
        files = {path: path.read_bytes() for path in db.glob("*.css")}
        assert check(str(db)) == []
        if files:
            assert scores(db) == pytest.approx(expected)
        else:
            assert [pr > 0 for pr in scores(db)] == [pr > 0 for pr in expected]
        assert (format_of(db), check(str(db))) == (FORMAT, [])
        assert files == {path: path.read_bytes() for path in files}
        with Filter.open(db) as spam_filter:
            assert spam_filter.submit(lessons(13)) == {"already known": 24, "learned": 2}
            assert spam_filter.forget(lessons(1)[0].message)
