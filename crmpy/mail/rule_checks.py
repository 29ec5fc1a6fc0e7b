"""The checks of a rule that are too slow for a delivery: for adding one, and for `crmpy check`."""

from functools import cache

from publicsuffixlist import PublicSuffixList

from crmpy.errors import InputError
from crmpy.mail.rule_forms import DOMAIN, HEADER, Rule, parse_rule, refusal

# Reserved names, and those that private networks commonly use.
_PRIVATE_DOMAINS = (
    b"corp example home internal invalid lan local localdomain localhost test".split()
)


def normal_rule(written: str) -> str:
    """A new rule as it is to be stored. It also refuses those that are almost surely slips."""
    rule = _parse_strictly(written)
    if rule.kind == HEADER and not rule.words:
        raise refusal(written, "give the text that the header must hold, after the colon")
    if "\n" in written.strip() or not rule.text.isprintable():
        raise refusal(written, "a rule is one line of printable text")
    return rule.text


def rule_fault(written: str) -> str:
    """Why a stored rule cannot match; empty if it can."""
    try:
        _parse_strictly(written)
    except InputError as error:
        return str(error)
    return ""


def _parse_strictly(written: str) -> Rule:
    rule = parse_rule(written)
    if rule.kind == DOMAIN and b"." not in rule.name and not _is_top_level_domain(rule.name):
        hint = f"to match a word in the subject, give 'Subject: {rule.text}'"
        raise refusal(written, f"it is no domain; {hint}")
    return rule


def _is_top_level_domain(name: bytes) -> bool:
    # Two letters are a country's. The list lacks some of those, such as za.
    if len(name) == 2 or name in _PRIVATE_DOMAINS:
        return True
    return bool(_suffixes().publicsuffix(f"a.{name.decode()}"))


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_unknown=False)
