import random

from publicsuffixlist import PSLFILE, PublicSuffixList

from crmpy.mail.content.domains import registered_domain
from crmpy.mail.mime.addresses import normal_domain


def test_domains_agree_with_the_lists_own_library():
    with open(PSLFILE, encoding="utf-8") as file:
        rules = [line.strip() for line in file if line.isascii() and line[0] not in "/\n"]
    special = [rule for rule in rules if rule[0] in "*!"]
    reference = PublicSuffixList()
    for rule in [*random.Random(1).sample(rules, 500), *special, "unlisted"]:
        for prefix in "shop.", "mail.shop.", "a.b.c.d.e.f.g.h.shop.":
            host = prefix + rule.lstrip("!").replace("*", "any")
            if expected := reference.privatesuffix(host):
                assert registered_domain(host.encode()) == expected.encode(), host


def test_a_long_start_does_not_hide_how_a_domain_ends():
    for start in "a" * 200, "".join(map(chr, range(0x4E00, 0x4EC8))):
        assert normal_domain(f"{start}.BÜCHER.example".encode()).endswith(b".xn--bcher-kva.example")
