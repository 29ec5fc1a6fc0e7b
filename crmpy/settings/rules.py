"""Editing the allow and deny lists in crmpy.toml's text, with the user's other lines kept."""

import tomlkit

from crmpy.errors import InputError

KINDS = ("allow", "deny")


def with_rule(text: str, kind: str, rule: str, present: bool) -> str:
    """The text with the rule added or removed. Rules that differ only in case are one rule."""
    rule = rule.strip()
    if kind not in KINDS:
        raise InputError(f"a rule is allow or deny, not {kind[:80]!r}")
    document = tomlkit.parse(text)
    rules = document.get(kind, tomlkit.array())
    places = [at for at, other in enumerate(rules) if other.strip().casefold() == rule.casefold()]
    if bool(places) == present:
        return text
    if present:
        rules.append(rule)
    for at in reversed(places):
        del rules[at]
    if kind not in document:
        document[kind] = rules
    return tomlkit.dumps(document)
