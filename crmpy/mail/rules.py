"""Allow and deny rules, which decide before any classifier does."""

from crmpy.mail.mime.addresses import addresses, domain_of, masked, normal_address, normal_domain
from crmpy.mail.mime.charsets import field_text
from crmpy.mail.mime.header import field_value, field_values
from crmpy.verdict import GOOD, RULE_PR, SPAM, Verdict

# Of the fields of one name. Postfix cuts a field at 100 KB.
MOST_BYTES = 128 << 10
MOST_FIELDS = 1000
# No mail reader shows more, and each can take a millisecond to spell in ASCII.
MOST_SENDERS = 64
_LONGEST_LINE = 998  # RFC 5322.
_MOST_LABELS = 127  # In a domain: RFC 1035.

# An address beats text in a header, which beats a domain; the longer beats the shorter.
_DOMAIN, _HEADER, _ADDRESS = range(3)
# The kind, the length, whether it allows, and the rule as written: the greatest wins.
_Rule = tuple[int, int, bool, str]


class _Rules:
    def __init__(self, allow: tuple[str, ...], deny: tuple[str, ...]) -> None:
        self.given = allow, deny
        # By whether they allow, then by normal address or domain.
        self.senders: dict[bool, dict[bytes, _Rule]] = {True: {}, False: {}}
        self.headers: dict[bytes, list[tuple[str, _Rule]]] = {}
        for good, rules in (True, allow), (False, deny):
            for rule in rules:
                self._add(rule, good)

    def _add(self, rule: str, good: bool) -> None:
        name, colon, text = rule.partition(":")
        if colon:
            entry = _plain(text), (_HEADER, len(rule.strip()), good, rule)
            self.headers.setdefault(name.strip().lower().encode(), []).append(entry)
            return
        sender = rule.strip().lstrip("*@.").encode()
        kind = _ADDRESS if b"@" in sender else _DOMAIN
        if key := normal_address(sender) if kind == _ADDRESS else normal_domain(sender):
            self.senders[good][key] = kind, len(key), good, rule

    def closest(self, address: bytes, good: bool) -> list[_Rule]:
        """The closest rule for this address, if there is one."""
        labels = domain_of(address).rsplit(b".", _MOST_LABELS)
        keys = [address, *(b".".join(labels[at:]) for at in range(len(labels)))]
        return [self.senders[good][key] for key in keys if key in self.senders[good]][:1]


# Those last used, since a server asks about the same ones for every message.
_parsed = [_Rules((), ())]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _values(message: bytes, name: bytes) -> list[bytes]:
    room, values = MOST_BYTES, []
    for value in field_values(message, name, MOST_FIELDS):
        values.append(value[:room])
        room -= len(values[-1])
    return values


def _header_rules(rules: _Rules, message: bytes) -> list[_Rule]:
    matching = []
    for name, entries in rules.headers.items():
        for value in _values(message, name):
            plain = _plain(field_text(value).decode(errors="replace"))
            matching += [rule for text, rule in entries if text in plain]
    return matching


def _sender_rules(rules: _Rules, message: bytes) -> list[_Rule]:
    """A mail reader may show any of several senders: so any can deny, and it takes all to allow."""
    values = _values(message, b"from")
    senders: list[bytes] = []
    for value in values:
        room = MOST_SENDERS - len(senders)
        # Mail readers also show an address that is hidden in an encoded word.
        senders += addresses(value, room) or addresses(field_text(value[:_LONGEST_LINE]), room)
    matching = [rule for sender in senders for rule in rules.closest(sender, False)]
    allowing = [rules.closest(sender, True) for sender in senders]
    all_known = len(values) == 1 and 0 < len(senders) < MOST_SENDERS
    if all_known and all(allowing) and _may_be_genuine(message, values[0]):
        matching += min(allowing)
    return matching


def _may_be_genuine(message: bytes, sender: bytes) -> bool:
    # DMARC cannot check an address that is hidden.
    return b"@" in masked(sender) and not fails_dmarc(message)


def fails_dmarc(message: bytes) -> bool:
    """By the topmost Authentication-Results (RFC 8601), which the last server to check wrote."""
    results = masked(field_value(message, b"authentication-results")[:MOST_BYTES])
    for result in results.lower().split(b";"):
        method, _, outcome = result.partition(b"=")
        if method.partition(b"/")[0].strip() == b"dmarc" and outcome.split()[:1] == [b"fail"]:
            return True
    return False


def ruling(message: bytes, allow: tuple[str, ...], deny: tuple[str, ...]) -> Verdict | None:
    """The verdict of the closest rule that matches. Between equals, allow wins."""
    rules = _parsed[0]
    if rules.given != (allow, deny):
        rules = _parsed[0] = _Rules(allow, deny)
    matching = _sender_rules(rules, message) + _header_rules(rules, message)
    if not matching:
        return None
    *_, good, rule = max(matching)
    if good:
        return Verdict(GOOD, RULE_PR, f"allowed by the rule {rule}")
    return Verdict(SPAM, -RULE_PR, f"denied by the rule {rule}")
