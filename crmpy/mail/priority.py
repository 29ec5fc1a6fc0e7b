"""CRM114's priolist.mfp: regexes that decide a verdict before any classifier is asked."""

from crmpy.settings.mailfilter_cf import text_lines
from crmpy.settings.posix_regex import PosixPattern, compile_posix
from crmpy.verdict import RULE_PR

_parsed: dict[bytes, list[tuple[bytes, PosixPattern]]] = {}


def priority_rule(message: bytes, priority_list: bytes) -> bytes | None:
    """The first `+REGEX` or `-REGEX` line that matches the message."""
    if (rules := _parsed.get(priority_list)) is None:
        rules = [
            (line, compile_posix(line[1:], by_line=True, where="priolist.mfp"))
            for line in text_lines(priority_list)
            if line.startswith((b"+", b"-")) and line[1:]
        ]
        _parsed.clear()
        _parsed[priority_list] = rules
    return next((line for line, pattern in rules if pattern.found_in(message)), None)


def priority_pr(message: bytes, priority_list: bytes) -> float | None:
    """The pR that the list gives the message, or None if it leaves that to the classifier."""
    rule = priority_rule(message, priority_list)
    if rule is None:
        return None
    return RULE_PR if rule.startswith(b"+") else -RULE_PR
