"""Allow and deny rules, which decide before any classifier does."""

from crmpy.errors import InputError
from crmpy.mail.mime.addresses import addresses, domain_of, masked
from crmpy.mail.mime.authentication import Authentication
from crmpy.mail.mime.charsets import field_text
from crmpy.mail.mime.header import field_values
from crmpy.mail.rule_forms import HEADER, folded, parse_rule
from crmpy.verdict import BY_RULE, BY_USER_RULE, GOOD, RULE_PR, SPAM, Verdict

# Of the fields of one name. Postfix cuts a field at 100 KB.
MOST_BYTES = 128 << 10
MOST_FIELDS = 1000
# No mail reader shows more, and each can take a millisecond to spell in ASCII.
MOST_SENDERS = 64
# Encoded words are slow to decode. Past this much in all, only the start of a field is searched.
MOST_ENCODED_BYTES = 64 << 10
_LONGEST_LINE = 998  # RFC 5322.
_MOST_LABELS = 127  # In a domain: RFC 1035.
_MOST_LISTS_KEPT = 64

# A rule's kind, its length, whether it allows, and its text. The greatest wins.
_Ranked = tuple[int, int, bool, str]


class Match:
    """The rule that decides, if any, and why an allow rule that would have won was skipped."""

    __slots__ = ("allows", "rule", "skipped")

    def __init__(self, rule: str, allows: bool, skipped: str) -> None:
        self.rule = rule
        self.allows = allows
        self.skipped = skipped

    def verdict(self, decided_by: str = BY_RULE) -> Verdict | None:
        if not self.rule:
            return None
        whose = "the user's own" if decided_by == BY_USER_RULE else "the"
        if self.allows:
            return Verdict(GOOD, RULE_PR, f"allowed by {whose} rule {self.rule}", decided_by)
        return Verdict(SPAM, -RULE_PR, f"denied by {whose} rule {self.rule}", decided_by)


class _RuleIndex:
    def __init__(self, allow: tuple[str, ...], deny: tuple[str, ...]) -> None:
        # By whether they allow, then by normal address or domain.
        self.senders: dict[bool, dict[bytes, _Ranked]] = {True: {}, False: {}}
        self.headers: dict[bytes, list[tuple[str, _Ranked]]] = {}
        for allows, rules in (True, allow), (False, deny):
            for written in rules:
                self._add(written, allows)

    def _add(self, written: str, allows: bool) -> None:
        try:
            rule = parse_rule(written)
        except InputError:
            return  # `crmpy check` reports it.
        ranked = rule.kind, len(rule.name) + len(rule.words), allows, rule.text
        if rule.kind == HEADER:
            self.headers.setdefault(rule.name, []).append((rule.words, ranked))
        else:
            self.senders[allows][rule.name] = ranked

    def closest(self, address: bytes, allows: bool) -> list[_Ranked]:
        """The closest rule for this address, if there is one."""
        labels = domain_of(address).rsplit(b".", _MOST_LABELS)
        keys = [address, *(b".".join(labels[at:]) for at in range(len(labels)))]
        return [self.senders[allows][key] for key in keys if key in self.senders[allows]][:1]


# A server asks about the same lists for every message.
_indexes: dict[tuple[tuple[str, ...], tuple[str, ...]], _RuleIndex] = {}


def ruling(message: bytes, allow: tuple[str, ...], deny: tuple[str, ...]) -> Verdict | None:
    return best_match(message, allow, deny).verdict()


def best_match(message: bytes, allow: tuple[str, ...], deny: tuple[str, ...]) -> Match:
    """The closest rule that matches. Between equals, allow wins."""
    if not (index := _indexes.get((allow, deny))):
        if len(_indexes) >= _MOST_LISTS_KEPT:
            _indexes.clear()
        index = _indexes[allow, deny] = _RuleIndex(allow, deny)
    fields = _values(message, b"from")
    senders = _senders(fields)
    # A mail reader may show any of several senders: so any can deny, and it takes all to allow.
    matching = [rule for sender in senders for rule in index.closest(sender, False)]
    matching += _header_rules(index, message)
    allowing = [rule for sender in senders for rule in index.closest(sender, True)]
    skipped = ""
    if allowing:
        if not (doubt := _doubt(message, fields, len(senders), len(allowing))):
            matching.append(min(allowing))
        elif not matching or max(allowing) > max(matching):
            skipped = f"the allow rule {max(allowing)[-1]} was skipped: {doubt}"
    *_, allows, rule = max(matching, default=(0, 0, False, ""))
    return Match(rule, allows, "" if allows else skipped)


def _values(message: bytes, name: bytes) -> list[bytes]:
    room, values = MOST_BYTES, []
    for value in field_values(message, name, MOST_FIELDS):
        values.append(value[:room])
        room -= len(values[-1])
    return values


def _header_rules(index: _RuleIndex, message: bytes) -> list[_Ranked]:
    matching, room = [], MOST_ENCODED_BYTES
    for name, entries in index.headers.items():
        lines: list[str] = []
        for value in _values(message, name):
            if b"=?" in value:
                value = value[: max(room, 0 if lines else _LONGEST_LINE)]
                room -= len(value)
            lines.append(folded(field_text(value).decode(errors="replace")))
        if lines:
            text = "\n".join(lines)
            matching += [rule for words, rule in entries if words in text]
    return matching


def _senders(fields: list[bytes]) -> list[bytes]:
    senders: list[bytes] = []
    for number, value in enumerate(fields):
        room = MOST_SENDERS - len(senders)
        # Mail readers also show an address that is hidden in an encoded word.
        encoded = value[:_LONGEST_LINE] if number < MOST_SENDERS else b""
        senders += addresses(value, room) or addresses(field_text(encoded), room)
    return senders


def _doubt(message: bytes, fields: list[bytes], senders: int, allowed: int) -> str:
    """Why the From header cannot be believed; empty if it may be genuine."""
    if len(fields) > 1:
        return "the message has several From headers"
    if allowed < senders or senders >= MOST_SENDERS:
        return "From also names a sender who is not allowed"
    if b"@" not in masked(fields[0]):
        return "the From address is encoded or quoted, so DMARC cannot check it"
    if Authentication(message).dmarc_failed:
        return "the message failed DMARC, so its From address may be forged"
    return ""
