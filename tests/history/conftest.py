import pytest

from crmpy.history import recording


@pytest.fixture
def db(tmp_path, monkeypatch):
    """A folder whose settings ask for a history."""
    monkeypatch.setattr(recording, "RECHECK_SECONDS", 0)
    monkeypatch.setattr("crmpy.history.housekeeping.SECOND_LOOK_SECONDS", 0)
    (tmp_path / "db").mkdir()
    (tmp_path / "db" / "crmpy.toml").write_text("history_days = 30\n")
    return str(tmp_path / "db")
