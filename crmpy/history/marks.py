"""Saving and restoring what the history says of a message's training, for Undo."""

from collections.abc import Iterable, Sequence
from typing import Any

from crmpy.database.lesson import Lesson
from crmpy.history.erasing import rows_of
from crmpy.history.housekeeping import open_history


def marks_of(directory: str, lesson: Lesson) -> list[tuple[int, str, str]]:
    """(Id, user, label) for each of the message's rows and its owners. It can go through JSON."""
    marks = """SELECT id, '', trained FROM messages WHERE id = :id
        UNION ALL SELECT id, user, trained FROM owners WHERE id = :id"""
    with open_history(directory) as sql:
        ids = rows_of(sql, [lesson], None)
        return [mark for number in ids for mark in sql.execute(marks, {"id": number})]


def restore_marks(directory: str, marks: Iterable[Sequence[Any]]) -> None:
    """Call it after the training has been taken back."""
    with open_history(directory) as sql, sql:
        for number, user, label in marks:
            where = "owners SET trained = :label WHERE user = :user AND"
            where = where if user else "messages SET trained = :label WHERE"
            sql.execute(f"UPDATE {where} id = :id", {"id": number, "user": user, "label": label})
