"""CRM114's priority, white and black lists: regexes that decide before any classifier is asked."""

from crmpy.mailfilter.mailfilter_cf import text_lines
from crmpy.mailfilter.posix_regex import PosixPattern, RegexTimeoutError, TimeBudget
from crmpy.verdict import RULE_PR

Rule = tuple[bool, PosixPattern]

# The list last used, since a server asks about the same one for every message.
_parsed: dict[tuple[bytes, bytes], list[Rule]] = {}


def _first_rule(message: bytes, content: bytes, name: str, sign: bytes = b"") -> Rule | None:
    """The first rule that matches: whether it says good, and its regex.

    Lines are `+REGEX` or `-REGEX`, or bare regexes if the whole list has one `sign`.
    """
    if (rules := _parsed.get((content, sign))) is None:
        lines = [sign + line for line in text_lines(content)]
        # A regex of nothing or of spaces would match nearly all mail.
        rules = [
            (line.startswith(b"+"), PosixPattern(line[1:], by_line=True, where=name))
            for line in lines
            if line.startswith((b"+", b"-")) and line[1:].strip()
        ]
        _parsed.clear()
        _parsed[content, sign] = rules
    budget = TimeBudget()
    for rule in rules:
        budget.start_rule()
        try:
            if rule[1].found_in(message, budget):
                return rule
        except RegexTimeoutError:
            continue  # A fault here would let a sender get past the classifier.
    return None


def first_match(
    message: bytes, content: bytes, name: str, sign: bytes
) -> tuple[bool, bytes] | None:
    """Whether the first rule that matches says good, and the text that it matches."""
    if not (rule := _first_rule(message, content, name, sign)):
        return None
    try:
        return rule[0], message[slice(*rule[1].search(message) or (0, 0))]
    except RegexTimeoutError:  # The longest match can be far harder to find than any match.
        return rule[0], b""


def priority_pr(message: bytes, priority_list: bytes) -> float | None:
    """The pR that the list gives the message, or None if it leaves that to the classifier."""
    if rule := _first_rule(message, priority_list, "priolist.mfp"):
        return RULE_PR if rule[0] else -RULE_PR
    return None
