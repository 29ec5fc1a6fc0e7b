"""Mail that 0.2.0 trained is still known, though its identity is now worked out differently."""

import sqlite3
import struct
from contextlib import closing
from email import message_from_bytes, policy

import pytest

from crmpy import Filter
from crmpy.database.ledger.messages import signed
from crmpy.database.ledger.patch import digest
from crmpy.database.maintenance.check import check
from crmpy.fleet.entries import decode
from crmpy.mail.identity.digest import format_2_identity, identity
from tests.stored import unpack

ORIGINAL = (
    b'From: "Ann" <ann@example.org>\nSubject: =?utf-8?q?quokka?=\nMessage-ID: <1@example.org>\n'
    b'Content-Type: multipart/mixed; boundary="b"\n\n'
    b"--b\nContent-Type:text/plain\n\nquokka\n--b--\n"
)
RESAVED = message_from_bytes(ORIGINAL).as_bytes(policy=policy.default).replace(b'"Ann"', b"Ann")


def trained_by_the_release(db, *copies, kept=True):
    """Rows as it would have written them, for spam."""
    with closing(sqlite3.connect(db / "ledger.sqlite")) as ledger, ledger:
        for row, copy in enumerate(copies, 900):
            ledger.execute(
                "INSERT INTO messages VALUES (?, ?, 1, 0)", [row, format_2_identity(copy)]
            )
            if kept:
                values = row, signed(digest(copy)), copy
                ledger.execute("INSERT INTO contents VALUES (?, 1, ?, ?, 0)", values)


@pytest.mark.parametrize("name", ["fused", "office"])
@pytest.mark.parametrize("copies", [[ORIGINAL], [ORIGINAL, RESAVED]], ids=["once", "twice"])
def test_any_copy_erases_a_kept_message(tmp_path, name, copies):
    assert len({format_2_identity(ORIGINAL), format_2_identity(RESAVED), identity(RESAVED)}) > 1
    trained_by_the_release(db := unpack("site-2", tmp_path) / name, *copies)
    with Filter.open(db) as site:
        assert not site.train(RESAVED, spam=True)
        assert site.forget(RESAVED)
        assert not site.forget(ORIGINAL)
    assert b"quokka" not in (db / "ledger.sqlite").read_bytes()
    assert check(str(db)) == []


def test_an_evicted_message_is_known_by_the_copy_that_was_trained(tmp_path):
    trained_by_the_release(db := unpack("site-2", tmp_path) / "fused", ORIGINAL, kept=False)
    with Filter.open(db) as site:
        assert not site.train(ORIGINAL, spam=True)
        assert site.forget(RESAVED)


def test_an_old_entry_of_a_fleet_finds_the_message_under_either_identity():
    old = format_2_identity(ORIGINAL)
    head = struct.pack("<BHII???B16sI", 2, 0, 0, 0, True, False, True, 2, old, len(ORIGINAL))
    (lesson,) = decode(head + old + ORIGINAL)[1].lessons
    assert lesson.identities[:2] == (identity(ORIGINAL), old)
