"""The history's spool and search."""

from crmpy import Verdict
from crmpy.history import ingesting, spool, store
from crmpy.history.lines import verdict_line
from crmpy.history.search import Query, find


def history_lines(data):
    """As a damaged spool, as a message, and as a search."""
    written = spool.line(*verdict_line("pipe", data, Verdict("unsure", 0), "tagged"))
    with store.connected(None) as sql:
        ingesting.add_lines(sql, data + written, str)
        assert find(sql, Query(), 1)
        find(sql, Query(data[:20].decode(errors="replace")), 1)


TARGETS = {history_lines: [b"From: a@b.example\nSubject: hello\n\ntext\n"]}
