"""Allow and deny rules, which decide before any classifier does."""

from fast_mail_parser import ParseError, parse_email

from crmpy.mail.splice import field_spans
from crmpy.verdict import GOOD, RULE_PR, SPAM, Verdict

LONGEST_FIELD = 16_384
FIELDS_READ = 32


def _closeness(rule: str) -> tuple[int, int]:
    """An address beats text in a header, which beats a domain; the longer beats the shorter."""
    kind = 1 if ":" in rule else 2 if "@" in rule.lstrip("*@") else 0
    return kind, len(rule.lstrip("*@."))


def _fields(message: bytes, name: str) -> list[bytes]:
    spans = field_spans(message, name.encode(), FIELDS_READ)
    return [message[start : min(end, start + LONGEST_FIELD)].rstrip() for start, end in spans]


def _sender(message: bytes) -> str:
    """The From address. With two From fields there is no telling which the reader is shown."""
    fields = _fields(message, "from")
    try:
        author = (
            parse_email(fields[0] + b"\n\n", mode="metadata").from_ if len(fields) == 1 else None
        )
    except ParseError:
        return ""
    return author.address.casefold() if author else ""


def _header_holds(message: bytes, name: str, text: str) -> bool:
    for field in _fields(message, name):
        try:
            headers = parse_email(field + b"\n\n", mode="metadata").headers
        except ParseError:
            continue
        if any(text in value.casefold() for values in headers.values() for value in values):
            return True
    return False


def _matches(rule: str, message: bytes, sender: str) -> bool:
    if ":" in rule:
        name, _, text = rule.partition(":")
        return _header_holds(message, name.strip(), text.strip())
    rule = rule.lstrip("*@.")
    return sender == rule if "@" in rule else sender.endswith((f"@{rule}", f".{rule}"))


def ruling(message: bytes, allow: tuple[str, ...], deny: tuple[str, ...]) -> Verdict | None:
    """The verdict of the closest rule that matches. Between equals, allow wins."""
    sender = _sender(message)
    matching = [
        (_closeness(rule), good, rule)
        for good, rules in ((True, allow), (False, deny))
        for rule in rules
        if _matches(rule.strip().casefold(), message, sender)
    ]
    if not matching:
        return None
    _, good, rule = max(matching)
    if good:
        return Verdict(GOOD, RULE_PR, f"allowed by the rule {rule}")
    return Verdict(SPAM, -RULE_PR, f"denied by the rule {rule}")
