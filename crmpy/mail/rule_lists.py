"""Adding to an allow and a deny list, removing from them, and finding the rules that do nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from crmpy.errors import InputError
from crmpy.mail.rule_checks import normal_rule, rule_fault
from crmpy.mail.rule_forms import DOMAIN, HEADER, Rule, parse_rule
from crmpy.mail.rules import best_match

KINDS = ("allow", "deny")
_OPPOSITE = {"allow": "deny", "deny": "allow"}
_MOST_NAMED = 3

# By kind.
Lists = dict[str, list[str]]


class RuleChange(NamedTuple):
    """What adding a rule did. It is true if the lists changed, and its `str` is for a person.

    `replaced` were the same rule in the other list. `exceptions` are closer rules there, which
    still win.
    """

    kind: str
    rule: str
    added: bool
    replaced: list[str]
    exceptions: list[str]

    def __bool__(self) -> bool:
        return self.added or bool(self.replaced)

    def __str__(self) -> str:
        other = _OPPOSITE[self.kind]
        text = f"{'Added' if self.added else 'There is already'} a rule to {self.kind} {self.rule}."
        if self.replaced:
            text += f" Removed the rule to {other} it."
        if self.exceptions:
            more = len(self.exceptions) - _MOST_NAMED
            named = ", ".join(self.exceptions[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)
            text += f" Closer rules still {other} {named}."
        return text


def add_to(lists: Lists, kind: str, written: str) -> RuleChange:
    """Add the rule in its normal form."""
    _check_kind(kind)
    rule = parse_rule(normal_rule(written))
    replaced = remove_from(lists, _OPPOSITE[kind], rule.text)
    if added := rule.key not in map(_key, lists[kind]):
        lists[kind].append(rule.text)
    exceptions = [str(it) for it in lists[_OPPOSITE[kind]] if _is_within(it, rule)]
    if winner := _opposing_rule(lists, kind, rule):
        exceptions = list(dict.fromkeys([winner, *exceptions]))
    return RuleChange(kind, rule.text, added, replaced, exceptions)


def remove_from(lists: Lists, kind: str, written: str) -> list[str]:
    """Remove the rule, however it was written. Gives what was removed."""
    _check_kind(kind)
    rules, wanted = lists[kind], _key(written)
    places = [at for at, other in enumerate(rules) if _key(other) == wanted]
    return [str(rules.pop(at)) for at in reversed(places)]


def faults(lists: Lists) -> Iterator[tuple[str, str, str]]:
    """Each rule that can never decide: its kind, the rule as written, and why."""
    allowed = set(map(_key, lists["allow"]))
    for kind in KINDS:
        for rule in lists[kind]:
            if why := rule_fault(rule):
                yield kind, rule, why
            elif kind == "deny" and _key(rule) in allowed:
                yield kind, rule, f"{rule[:80]!r} is also in allow, which wins"


def _check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise InputError(f"a rule is allow or deny, not {kind!r:.80}")


def _key(written: str) -> tuple[int, bytes, str]:
    try:
        return parse_rule(written).key
    except InputError:
        return -1, b"", written.strip().casefold()


def _is_within(written: str, rule: Rule) -> bool:
    kind, name, _ = _key(written)
    inside = name.endswith((b"@" + rule.name, b"." + rule.name))
    return rule.kind == DOMAIN and kind != HEADER and inside


def _opposing_rule(lists: Lists, kind: str, rule: Rule) -> str:
    """The rule of the other kind, if any, that decides the plainest mail that `rule` matches."""
    sender = b"From: " + b"someone@" * (rule.kind == DOMAIN) + rule.name
    header = rule.text.encode() if rule.kind == HEADER else sender
    match = best_match(header + b"\n\n", tuple(lists["allow"]), tuple(lists["deny"]))
    return match.rule if match.allows != (kind == "allow") else ""
