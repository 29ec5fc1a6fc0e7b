"""Selectors, CSS, HTML and MIME from grammars, with pieces repeated until they cost the most."""

import base64
import itertools

from tests.mail.containers import attribute, properties, signed, tnef
from tests.mail.css.random_selectors import elements, selector_list
from tests.mail.html import generated

LARGEST = 1_000_000
TOP = b"From: a@example.org\nSubject: s\n"
PAGE = TOP + b"Content-Type: text/html\n\n"


def many(draw, piece, room=LARGEST // 2):
    """The piece once, a few times or until the room is full. Each § is then a different number."""
    times = min(draw.choice([1, 1, 1, 2, 7, 40, 300, 3000, room]), max(room // (len(piece) + 1), 1))
    if "§" not in piece:
        return piece * times
    return "".join([piece.replace("§", str(number)) for number in range(min(times, 50_000))])


def run_of(draw, pieces, room=LARGEST // 2, most=3):
    """Some short sequences of the pieces, each repeated."""
    units = ["".join(draw.choices(pieces, k=draw.randint(1, 4))) for _ in range(most)]
    return "".join(many(draw, unit, room) for unit in units[: draw.randint(1, most)])


def nested(draw, opening, inside, closing, room=LARGEST // 4):
    depth = min(draw.choice([1, 1, 2, 6, 15, 45, 600, room]), room // len(opening + closing))
    return opening * depth + inside + closing * draw.choice([depth, depth, 0])


def encoded(text):
    """Surrogates stand for bytes that are no UTF-8."""
    return text.encode(errors="surrogateescape")[:LARGEST]


def damaged(draw, data):
    for _ in range(draw.choice([0, 0, 0, 1, 3])):
        at = draw.randrange(min(len(data), draw.choice([300, 3000, LARGEST])) + 1)
        data = data[:at] + draw.randbytes(draw.randrange(3)) + data[at + draw.randrange(9) :]
    return data[:LARGEST]


def _tree(draw):
    units = [
        *(elements(draw, itertools.count(), 1), "<i x>", "<p class=a>x", "<div title=ab>"),
        *("<p id=§>", "<input type=radio checked>", "<body title=§>", "<!--[if x]>-->"),
        f"<p {many(draw, 'a§ ', 9000)}>",
        f"<p title='{many(draw, 'a&amp; ', 90_000)}'>",
        f"<p class='{many(draw, 'a§ ', 9000)}'>",
    ]
    return many(draw, draw.choice(units)) + elements(draw, itertools.count())


def _selector(draw):
    selector = selector_list(draw, draw.randrange(4), draw.choice([0, 0, 0.1]))
    shape = draw.randrange(4)
    if shape == 1:
        return selector + many(draw, draw.choice(" >+~,") + selector, draw.choice([150, 90_000]))
    if shape == 2:
        opening = draw.choice([":is(", ":not(* ", ":has(", ":nth-child(n of ", ":where(*~"])
        return nested(draw, opening, selector, ")")
    return selector


def selectors(draw):
    sheet = many(draw, _selector(draw) + "{color:red}", LARGEST // 3)
    return damaged(draw, PAGE + encoded(f"<style>{sheet}</style>{_tree(draw)}"))


_DECLARATIONS = generated.HIDING + generated.HARMLESS
_PROPERTIES = sorted({it.partition(":")[0] for it in _DECLARATIONS} | {"animation", "content"})
_WORDS = [
    *(it.partition(":")[2].partition(";")[0] for it in _DECLARATIONS), *" ,/!;{}()[]\\'\"#%*+-",
    " ", " ", "§", "§px", "1e§", "9" * 40, "\\§ ", "\\d800", "/**/", "var(--a)", "var(--a§)",
    "k both", "url(", "url(a)", "u+§", "\udcff", "é", "!important", "0 0,", "red,", "nan", "\0",
]  # fmt: skip
_FUNCTIONS = [
    "calc(", "min(1px,", "clamp(", "var(--a,", "var(--none,", "rgb(", "hsl(", "oklch(", "color(",
    "light-dark(", "polygon(", "color-mix(in/**/srgb,red,", "linear-gradient(", "translate(",
    "matrix3d(", "inset(", "blur(", "rect(", "scale(", "(", "[",
]  # fmt: skip
_CONDITIONS = [
    "(width>§px)", " and ", " or ", "not ", "(", ")", ",", "screen", "(top:calc(§px))", "<",
]  # fmt: skip


def _declaration(draw):
    name = draw.choice([*_PROPERTIES, "--a", "--a§"])
    room = draw.choice([30, 30, 300, 9000, 300_000])
    value = run_of(draw, _WORDS, room, 2)
    if draw.random() < 0.5:
        value = nested(draw, draw.choice(_FUNCTIONS), value, ")", room)
    return draw.choice([f"{name}:{value};"] * 3 + [draw.choice(_DECLARATIONS) + ";"])


def _rule(draw):
    block = "".join(many(draw, _declaration(draw), 100_000) for _ in range(draw.randint(1, 3)))
    rule = draw.choice(["*", "p", ".a", "p::before", ".b§", "to", "&,&"]) + "{" + block + "}"
    opening = draw.choice(
        [*generated.AT_RULES, "@keyframes k", "@layer a§", "@scope(p)", "p,i", "& &", "@container"]
        + [name + run_of(draw, _CONDITIONS, 20_000) for name in ("@media ", "@supports ")]
    )
    return nested(draw, opening + "{", rule, "}") if draw.random() < 0.5 else rule


def css(draw):
    sheet = "".join(many(draw, _rule(draw), 300_000) for _ in range(draw.randrange(3)))
    element = draw.choice(["<p class=a>x", "<div>x", f'<p style="{_declaration(draw)}">x'])
    return damaged(draw, PAGE + encoded(f"<style>{sheet}</style>{many(draw, element)}"))


_TAGS = [
    *generated.SOUP, "svg", "math", "text", "select", "option", "template", "script", "style",
    "title", "textarea", "html", "body", "head", "br", "img", "base", "meta", "area", "details",
    "summary", "foreignobject", "noscript", "col", "plaintext", "marquee", "input",
]  # fmt: skip
_LINK = "https://a.safelinks.protection.outlook.com/?url=https://www.google.com/url?q=//a§.example"
_MARKUP = [
    "x", " ", "w§ ", "\n", "<", ">", "<!--", "-->", "<!--[if mso]>", "<![CDATA[", "]]>",
    "<!doctype html>", "&", "&amp;", "&notit;", "&#§;", "&a", "\u200b", "é", "\udcff", "\0", "'",
    '"', "</", "<a ", "a§=b ", "external email. ", "www.a§.com",
]  # fmt: skip
_ATTRIBUTES = [
    "", "", "", " hidden", " id=§", " color=§", " bgcolor=a§", " size=§", " width=0", " selected",
    f" href={_LINK}", " href=a", " src=//a§", " content='0;url=//a'", " media=(width>§px)",
    " style='overflow:hidden;height:9px'", " style=white-space:pre", " x=§ y=§", "/",
]  # fmt: skip


def _markup(draw):
    pieces = draw.sample(_MARKUP, 4)
    for tag in draw.sample(_TAGS, 4):
        attributes = draw.choice(_ATTRIBUTES)
        if draw.random() < 0.1:
            attributes += many(draw, draw.choice(_MARKUP + _ATTRIBUTES), 100_000)
        pieces += f"<{tag}{attributes}>", f"<{tag}{attributes}>", f"</{tag}>"
    return run_of(draw, pieces, LARGEST, 4)


def html(draw):
    return damaged(draw, PAGE + encoded(_markup(draw)))


_CHARSETS = [
    "utf-8", "utf-7", "utf-16", "utf-16be", "utf-32", "iso-2022-jp", "iso-2022-kr", "hz-gb-2312",
    "gbk", "gb18030", "big5", "shift_jis", "euc-kr", "euc-jp", "koi8-r", "cp1251", "windows-874",
    "x-user-defined", "idna", "punycode", "a§",
]  # fmt: skip
_BYTES = [
    "a", "a ", "w§ ", " ", "\n", "\r\n", "\r", "\0", "\udcff", "\udc81", "\udcd8", "\udce2\udc80",
    "é", "\u0301", "\u200b", "中", "ﷺ", "+", "+2AA-", "-", "--", "\x1b$B", "\x1b(", "\x1b", "\x0e",
    "~{", "=", "=\n", "=4", "QUJD", ">", "> \n", "From ", _LINK + " ", "://", "%41",
    "begin 644 a.html\n", "#86)C\n", "\nSUMMARY:", "\\", "BEGIN:VEVENT\n", "external ",
    "This email came from outside. ", "\n\n", "<p>", "<body>",
]  # fmt: skip
_FIELD_NAMES = [
    "From", "To", "Cc", "Reply-To", "Subject", "Date", "Received", "Message-ID", "References",
    "DKIM-Signature", "X-§", "Authentication-Results", "Content-Type", "Content-Disposition",
    "Content-Transfer-Encoding", "X-Spam-Flag",
]  # fmt: skip
_FIELD_WORDS = [
    *"()<>@,;:\"\\[]=*'. ", "\n ", "a", "a§", "é", "中§", "\udcff", "=?", "?=", "[SPAM]", "[EXT] ",
    "a@b.example",
    f"a@{''.join(map(chr, range(0x4E00, 0x4E3F)))},",
    "; dmarc=fail ", "; dkim=pass header.d=§", "; d=a", " by ", " with ",
    "2 Mar 2026 ", "10:00 ", ";name*§*=%41", "; name=", "text/html", "multipart/mixed; boundary=",
]  # fmt: skip


def _fields(draw, room):
    fields = ""
    for _ in range(draw.randrange(3)):
        word = f"=?{draw.choice(_CHARSETS)}?{draw.choice('qb')}?{run_of(draw, _BYTES, 20, 1)}?="
        value = run_of(
            draw, [*_FIELD_WORDS, *[word.replace("\n", "")] * 9], draw.choice([60, room])
        )
        fields += many(draw, f"{draw.choice(_FIELD_NAMES)}: {value}\n", room)
    return encoded(fields)


def header(draw):
    return damaged(draw, _fields(draw, LARGEST // 2) + TOP + b"\ntext\n")


def entity(draw, kind, content, fields=b""):
    encoding = draw.choice([b"8bit", b"8bit", b"base64", b"quoted-printable", b"x-uuencode"])
    if encoding == b"base64" and draw.random() < 0.8:
        content = base64.encodebytes(content)
    lines = b"Content-Type: %b\nContent-Transfer-Encoding: %b\n" % (kind.encode(), encoding)
    return lines + fields + b"\n" + content


def _part(draw, depth, room):
    fields = _fields(draw, room // 4) if draw.random() < 0.2 else b""
    if not depth:
        kind = draw.choice(["plain", "plain; delsp=yes", "html", "calendar", "enriched"])
        content = encoded(run_of(draw, _BYTES, room))
        return entity(draw, f"text/{kind}; charset={draw.choice(_CHARSETS)}", content, fields)
    inner = _part(draw, depth - 1, draw.choice([room, 2000, 50]))
    if draw.random() < 0.25:
        return entity(draw, "message/rfc822; x-spam-type=original", inner, fields)
    kind = draw.choice(["mixed", "alternative", "related; start=a", "digest"])
    piece = b"--b%dx\n%b\n" % (depth, inner)
    margin = encoded(run_of(draw, _BYTES, draw.choice([10, 10, room])))
    content = _repeated(draw, piece, room) + draw.choice([b"--b%dx--\n" % depth, b""]) + margin
    return entity(draw, f"multipart/{kind}; boundary=b{depth}x", content[:room], fields)


def mime(draw):
    return damaged(draw, TOP + _part(draw, draw.choice([0, 0, 1, 1, 2, 3, 8]), LARGEST))


_RTF = [
    "{", "}", "a", "w§ ", "<", "\"", "\\", "\\*", "\\v ", "\\v0 ", "\\par ", "\\u§?", "\\u-1",
    "\\'e9", "\\uc§ ", "\\bin§ ", "\\fs§ ", "\\fldinst ", "\\fromhtml1 ", "\\htmltag <b>",
    "\\htmlrtf", "\\ansicpg932 ", "\\pict",
]  # fmt: skip


def _repeated(draw, piece, room):
    return piece * max(1, min(draw.choice([1, 1, 3, 400, room]), room // (len(piece) + 1)))


def _container(draw, depth, room):
    """Its media type, and its bytes."""
    rtf = encoded(run_of(draw, _RTF, room))[:room]
    kind, inner = _container(draw, depth - 1, room) if depth else ("text/rtf", rtf)
    choice = draw.randrange(4)
    if choice == 0:
        piece = draw.choice([entity(draw, kind, inner), b"", b"a", _part(draw, 1, 2000)])
        count = draw.choice([1, 1, room // (len(piece) + 5)])
        return "application/pkcs7-mime", signed(*[piece] * count)
    if choice == 1:
        return kind, inner
    tokens = draw.choice([b"\0abcdefgh", b"\xff" + b"\0\x0f" * 8, draw.randbytes(40)])
    values = [rtf, bytes(8) + b"LZFu\0\0\0\0" + _repeated(draw, tokens, room), b"\0\xd8" * 9, inner]
    kinds, numbers = [0x102, 0x1F, 0x1E, 0x0D, 3, 0x101F], [0x1000, 0x1009, 0x1013, 0x3707, 0x8001]
    entry = draw.choice(kinds), draw.choice(numbers), draw.choice(values)
    name = draw.choice(["a.html", "a.rtf", "a.p7m", "a.eml", "winmail.dat"])
    file = tnef(files=[(name, draw.choice([inner, b"a"]))])[len(tnef()) :]
    more = _repeated(draw, draw.choice([file, attribute(0x69003, properties(entry))]), room)
    return "application/ms-tnef", tnef(entry, more=more)[:room]


def containers(draw):
    kind, content = _container(draw, draw.randrange(3), draw.choice([300, 9000, 700_000]))
    one = entity(draw, kind, damaged(draw, content))
    parts = _repeated(draw, b"--b\n%b\n" % one, LARGEST)
    return (TOP + b"Content-Type: multipart/mixed; boundary=b\n\n" + parts)[:LARGEST]
