"""CRM114's rewrites.mfp: `REGEX>-->TEXT` rules may span lines, `REGEX>->TEXT` rules may not."""

from crmpy.mailfilter.mailfilter_cf import text_lines
from crmpy.mailfilter.posix_regex import PosixPattern, RegexTimeoutError, TimeBudget

# CRM114 searches from the top after each replacement, for ever if need be. After so many
# restarts we make whole passes, each of which halves a run of matches in any text of under 4 GB.
MOST_RESTARTS = 1000
MOST_PASSES = 32

_parsed: dict[bytes, list[tuple[PosixPattern, bytes, bool]]] = {}


def rewrite(text: bytes, rules: bytes, forwards: bool) -> bytes:
    """Apply the rules. With `forwards`, those that span lines make one pass, as in mailreaver."""
    budget = TimeBudget()
    for pattern, replacement, by_line in _parse(rules):
        budget.start_rule()
        replace = _replace_forwards if forwards and not by_line else _replace_from_the_top
        try:
            text = replace(text, pattern, replacement, budget)
        except RegexTimeoutError:
            continue  # A fault here would let a sender get past the classifier.
    return text


def _parse(content: bytes) -> list[tuple[PosixPattern, bytes, bool]]:
    if (rules := _parsed.get(content)) is None:
        rules = []
        for arrow, by_line in ((b">-->", False), (b">->", True)):
            for line in text_lines(content):
                pattern, _, replacement = line.rpartition(arrow)
                if pattern:
                    compiled = PosixPattern(pattern, by_line, where="rewrites.mfp")
                    rules.append((compiled, replacement, by_line))
        _parsed.clear()
        _parsed[content] = rules
    return rules


def _replace_from_the_top(
    text: bytes, pattern: PosixPattern, replacement: bytes, budget: TimeBudget
) -> bytes:
    if pattern.found_in(replacement, budget):
        return _replace_forwards(text, pattern, replacement, budget)
    start = 0
    for _ in range(MOST_RESTARTS):
        if not (span := pattern.search(text, start, budget)):
            return text
        text = text[: span[0]] + replacement + text[span[1] :]
        if pattern.fixed_length:
            start = max(span[0] - pattern.fixed_length, 0)
    # Whole passes come to the same end, unless the rule feeds on its own output and grows.
    for _ in range(MOST_PASSES):
        before, text = text, _replace_forwards(text, pattern, replacement, budget)
        if len(text) >= len(before):
            break
    return text


def _replace_forwards(
    text: bytes, pattern: PosixPattern, replacement: bytes, budget: TimeBudget
) -> bytes:
    kept, start = [], 0
    for begin, end in pattern.spans(text, budget):
        kept.append(text[start:begin])
        start = end
    return replacement.join([*kept, text[start:]])
