"""Random selectors, right and wrong, and small pages for them to match."""

TAGS = ["p", "i", "div", "a", "span", "DIV"]
ATTRIBUTES = [
    "class=a", "class='b a'", "class=A", "id=x", "title='a b'", "title=ab", "title=a-b", "title",
    "title='a&amp;b'", "data-x=AB", "align=LEFT", "href=//a", "lang=en-GB",
]  # fmt: skip
NAMES = ["title", "TITLE", "data-x", "align", "href", "class", "lang", "t\\69 tle", "none"]
VALUES = ["a", "'a b'", '"ab"', "''", "left", "b", "\\61 b", "'a\\\nb'", "'a&b'", "en", "AB"]
FORMULAS = ["odd", "EVEN", "2", "0", "n", "-n+2", "2n", "2n + 1", "+3n-2", " n- 1 ", "-2N +5", "-1"]
PLAIN = [
    ".a", ".b", ".A", "#x", ".\\61", ":first-child", ":last-child", ":only-child", ":first-of-type",
    ":last-of-type", ":only-of-type", ":empty", ":root", ":link", ":hover", ":FIRST-CHILD",
    ":visited", "/**/.a", "./**/b", ":checked",
]  # fmt: skip
WRONG = [
    ".1", "#1", ".", ".-1", ":", "::hover", ":is", ":empty()", "[", "]", "[]", "[a=]", "[a=1]",
    "[a~]", "[*|title]", "[title=a/**/s]", "*|p", "|p", "x|p", "&", ":bogus", "::bogus",
    ":-moz-any(p)", "::-webkit-x", ":-webkit-x", "::before", "::marker", ":lang(en)", ":enabled",
    ">", ",", "(", ")", ":nth-child()", ":nth-child(+/**/n)", ":nth-child(2n1)", ":nth-child(n--1)",
    ":nth-child(1.5)", "!", "/**/p", "*", ":nth-child(1of/**/p)", ":nth-child(n/**/of)",
    ":nth-of-type(n/**/of/**/p)", ":not()", ":is()", ":has()", "%",
]  # fmt: skip


def simple(draw, depth, faults):
    kind = draw.random()
    if kind < faults:
        return draw.choice(WRONG)
    if kind < 0.5 or depth <= 0:
        return draw.choice(PLAIN)
    if kind < 0.65:
        operator = draw.choice(["=", "~=", "|=", "^=", "$=", " *= "])
        test = operator + draw.choice(VALUES) + draw.choice(["", "", " i"])
        return f"[{draw.choice(NAMES)}{draw.choice([test, test, ''])}]"
    inner = selector_list(draw, depth - 1, faults)
    if kind < 0.8:
        name = draw.choice(["child", "last-child", "of-type", "last-of-type"])
        among = f" of {inner}" if "child" in name and draw.random() < 0.4 else ""
        return f":nth-{name}({draw.choice(FORMULAS)}{among})"
    return (
        draw.choice([":is(", ":not(", ":where(", ":has(", ":has(>", ":has(+ ", ":has(~"])
        + inner
        + ")"
    )


def compound(draw, depth, faults):
    simples = [simple(draw, depth, faults) for _ in range(draw.choice([0, 1, 1, 1, 2]))]
    return draw.choice([*TAGS, "*"] + [""] * 9 * len(simples)) + "".join(simples)


def selector_list(draw, depth=2, faults=0.0):
    selector = compound(draw, depth, faults)
    for _ in range(draw.choice([0, 0, 1, 1, 2])):
        selector += draw.choice([" ", " ", ">", " + ", "~", " , "]) + compound(draw, depth, faults)
    return selector


def elements(draw, words, depth=3):
    """Each element but the empty ones starts with a word of its own."""
    pieces = []
    for _ in range(draw.randrange(1, 5)):
        tag = draw.choice(["i", "div", "span"] if depth else TAGS)
        opening = " ".join([tag, *draw.sample(ATTRIBUTES, draw.randrange(3))])
        inside = elements(draw, words, draw.randrange(depth)) if depth else ""
        text = "" if draw.random() < 0.1 else f" w{next(words)} {inside}"
        pieces.append(f"<{opening}>{text}</{tag}>")
    return "".join(pieces)
