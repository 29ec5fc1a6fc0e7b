"""A message that is sent again keeps its row, which then shows the last attempt."""

import re
import sqlite3

from crmpy.history import store
from crmpy.history.earlier import COLUMNS, EarlierRow, earlier_rows, move_out
from crmpy.history.entry import Entry, OwnerOf
from crmpy.history.outcomes import DEFERRED, RETRY_SECONDS, UNJUDGED

_PARTLY_RELAYED = "partly-relayed"
# For each gateway, the outcomes that a retry may follow. A mail server may defer a message after
# its milter has tagged it.
_UNFINISHED = {
    "smtp": (DEFERRED, _PARTLY_RELAYED),
    "lmtp": (DEFERRED, _PARTLY_RELAYED),
    "milter": (DEFERRED, "tagged"),
    "http": (DEFERRED,),
    "spamd": (DEFERRED,),
}
_REFUSAL = re.compile(r"\b5\d\d\b")
_BY_ENVELOPE = f"""SELECT {COLUMNS} FROM messages INDEXED BY by_envelope
    WHERE outcome = '{DEFERRED}' AND envelope_sender = ? AND time > ?"""
_SAME_SUBJECT = f"{_BY_ENVELOPE} AND recipients = ? AND subject IN ('', ?)"


def merge_retry(sql: sqlite3.Connection, entry: Entry, owner_of: OwnerOf) -> bool:
    """False if the entry still needs a row."""
    if entry.gateway not in _UNFINISHED:
        return False
    if not (entry.identity or entry.header_key) and entry.outcome == DEFERRED:
        return _merge_bare_envelope(sql, entry)
    addresses = set(entry.recipients.split("\n"))
    rows = earlier_rows(sql, entry, _UNFINISHED[entry.gateway], same_sender=True)
    replaced = []
    for row in sorted({*rows, *_by_envelope(sql, entry, addresses)}):
        if row.gateway != entry.gateway:
            continue
        if addresses.issuperset(row.addresses):
            replaced.append(row)
        elif row.outcome == _PARTLY_RELAYED and addresses.issubset(row.addresses):
            is_done = entry.outcome == "relayed" and not _REFUSAL.search(row.detail)
            news = {"outcome": entry.outcome, "detail": entry.detail} if is_done else {}
            if is_done or entry.outcome in (DEFERRED, _PARTLY_RELAYED):
                store.update(sql, row.id, attempts=row.attempts + 1, **news)
                return True
        elif row.outcome == DEFERRED and addresses.intersection(row.addresses):
            move_out(sql, row, addresses, owner_of)
    if replaced:
        first, attempts = replaced[0], max(it.attempts for it in replaced) + 1
        store.delete(sql, [it.id for it in replaced])
        store.insert(sql, [entry._replace(time=first.time)], first.id, first.trained, attempts)
    return bool(replaced)


def _by_envelope(sql: sqlite3.Connection, entry: Entry, addresses: set[str]) -> list[EarlierRow]:
    """Deferred attempts where that one or this was not read whole, so no identity can tell."""
    opening = (entry.envelope_sender, entry.time - RETRY_SECONDS)
    if not sql.execute(f"{_BY_ENVELOPE} LIMIT 1", opening).fetchone():
        return []
    # Two that were not judged have been compared by their header keys, if both have one.
    unread = "(verdict != ? OR header_key = x'')" if entry.verdict == UNJUDGED else "verdict = ?"
    query = f"{_SAME_SUBJECT} AND {unread} LIMIT 1"
    return [
        EarlierRow._make(row)
        for recipients in {"", entry.recipients, *addresses}
        for row in sql.execute(query, (*opening, recipients, entry.subject, UNJUDGED))
    ]


def _merge_bare_envelope(sql: sqlite3.Connection, entry: Entry) -> bool:
    """An attempt that ended before its message came counts as a retry of one that waits."""
    query, values = _BY_ENVELOPE, [entry.envelope_sender, entry.time - RETRY_SECONDS]
    if entry.recipients:
        query, values = f"{query} AND recipients IN ('', ?)", [*values, entry.recipients]
    if not (found := sql.execute(f"{query} LIMIT 1", values).fetchone()):
        return False
    row = EarlierRow._make(found)
    if entry.recipients and not row.recipients:
        store.delete(sql, [row.id])
        store.insert(sql, [entry._replace(time=row.time)], row.id, attempts=row.attempts + 1)
    else:
        store.update(sql, row.id, attempts=row.attempts + 1, detail=entry.detail)
    return True
