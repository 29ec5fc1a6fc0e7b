"""A message that is judged for the site, and then again for a mailbox, keeps its row.

The second verdict is the one that files the message, so the row shows that one. As with LMTP,
recipients whose verdicts differ have a row each.
"""

import sqlite3

from crmpy.history import store
from crmpy.history.earlier import EarlierRow, earlier_rows, move_out
from crmpy.history.entry import Entry, OwnerOf
from crmpy.history.outcomes import JUDGED, MAILBOX_GATEWAYS, UNJUDGED

_PASSED_ON = ("tagged", "relayed", "partly-relayed")


def merge_second_verdict(sql: sqlite3.Connection, entry: Entry, owner_of: OwnerOf) -> bool:
    """False if the entry still needs a row."""
    if entry.gateway not in MAILBOX_GATEWAYS:
        return False
    rows = earlier_rows(sql, entry, (*_PASSED_ON, JUDGED) if entry.was_judged else _PASSED_ON)
    rows = [it for it in rows if entry.was_judged or it.gateway not in MAILBOX_GATEWAYS]
    if not rows or entry.verdict == UNJUDGED:
        return bool(rows)
    rows.sort(reverse=True)
    agreeing = next((it for it in rows if it.verdict == entry.verdict), None)
    for row in rows:
        theirs = {it for it in row.addresses if _is_theirs(it, entry.user, owner_of)}
        if theirs == set(row.addresses) or (entry.was_judged and not entry.user):
            _replace_verdict(sql, row, entry)
        elif theirs and row.verdict == entry.verdict:
            _join(sql, row, entry.owners, set())
        elif theirs:
            move_out(sql, row, theirs, owner_of)
            store.drop_owners(sql, row.id, entry.owners)
            owners = {*entry.owners, *map(owner_of, theirs)} - {""}
            if agreeing:
                _join(sql, agreeing, owners, theirs)
            else:
                store.insert(sql, [_as_part_of(row, entry, theirs)._replace(owners=owners)])
        else:
            continue
        return True
    # No recipient has the mailbox's name, so the mail server expanded an alias on the way.
    if entry.was_judged and agreeing:
        _join(sql, agreeing, entry.owners, {entry.recipients})
    return bool(entry.was_judged and agreeing)


def _is_theirs(address: str, user: str, owner_of: OwnerOf) -> bool:
    """A mailbox's login is often its address without the domain."""
    return bool(user) and user in (owner_of(address), owner_of(address.partition("@")[0]))


def _replace_verdict(sql: sqlite3.Connection, row: EarlierRow, entry: Entry) -> None:
    news: dict[str, object] = {"verdict": entry.verdict, "reason": entry.reason}
    news |= {"pr": entry.pr, "whole_pr": store.whole_pr(entry.pr)}
    news |= {name: it for name in ("user", "identity") if (it := getattr(entry, name))}
    if entry.gateway == "watch":
        news["outcome"] = entry.outcome
    store.update(sql, row.id, **news)
    store.set_text(sql, row.id, entry.text)
    _join(sql, row, entry.owners, set())


def _join(sql: sqlite3.Connection, row: EarlierRow, owners: set[str], addresses: set[str]) -> None:
    if addresses := addresses - set(row.addresses):
        store.update(
            sql, row.id, recipients="\n".join([*row.addresses, *sorted(addresses)]), user=""
        )
    sql.executemany(
        "INSERT OR IGNORE INTO owners VALUES (?, ?, '')", [(row.id, it) for it in owners]
    )


def _as_part_of(row: EarlierRow, entry: Entry, addresses: set[str]) -> Entry:
    return entry._replace(
        time=row.time,
        gateway=row.gateway,
        outcome=row.outcome,
        detail=row.detail,
        envelope_sender=row.envelope_sender,
        recipients="\n".join(sorted(addresses)),
    )
