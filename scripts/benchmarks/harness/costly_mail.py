"""Messages of about a megabyte, each built to cost the most in one way. Each ends in PITCH."""

import base64
import itertools
from collections.abc import Callable

SIZE = 1_000_000
PITCH = b"zebras"
TOP = b"From: a@example.org\nSubject: costly\n"


def fill(piece: bytes, size: int = SIZE) -> bytes:
    """Copies of the piece, numbered wherever it has a #."""
    if b"#" not in piece.replace(b"##", b""):
        return piece.replace(b"##", b"#") * (size // len(piece))
    pieces = []
    for number in itertools.count():
        pieces.append(
            piece.replace(b"##", b"\1").replace(b"#", b"%d" % number).replace(b"\1", b"#")
        )
        size -= len(pieces[-1])
        if size < 0:
            break
    return b"".join(pieces[:-1])


def sent(content: bytes, kind: bytes = b"text/html") -> bytes:
    return TOP + b"Content-Type: %b\n\n%b %b\n" % (kind, content, PITCH)


def styled(sheet: bytes, body: bytes = fill(b"<p class=a>x ", 100_000)) -> bytes:
    return sent(b"<style>%b</style>%b" % (sheet, body))


def parts(part: bytes, size: int = SIZE) -> bytes:
    return sent(fill(b"--b\n%b\n" % part, size) + b"--b\n\n", b"multipart/mixed; boundary=b")


def nested(depth: int, content: bytes) -> bytes:
    opening = b"Content-Type: multipart/mixed; boundary=b%dx\n\n--b%dx\n"
    return TOP + b"".join(opening % (n, n) for n in range(depth)) + b"\n%b %b\n" % (content, PITCH)


MOST = 880_000
HTML_PART = b"Content-Type: text/html\n\n"
SAFE_LINK = (
    b"https://a.safelinks.protection.outlook.com/?url=http%3A%2F%2Fwww.google.com/url?q=//x#"
)

COSTLY: dict[str, Callable[[], bytes]] = {
    "plain words": lambda: sent(fill(b"word# "), b"text/plain"),
    "blank lines": lambda: sent(fill(b" \r\n"), b"text/plain"),
    "invisible characters": lambda: sent(fill("\u200b\u0301\xa0".encode()), b"text/plain"),
    "bytes that are no character": lambda: sent(fill(b"\x81"), b"text/plain; charset=cp1251"),
    "broken UTF-16": lambda: sent(fill(b"\0\xd8"), b"text/plain; charset=utf-16"),
    "broken UTF-7": lambda: sent(fill(b"+\xff"), b"text/plain; charset=utf-7"),
    "broken GBK": lambda: sent(fill(b"\x81 "), b"text/plain; charset=gbk"),
    "flowed lines": lambda: sent(fill(b">> \n"), b"text/plain; format=flowed; delsp=yes"),
    "uuencoded files": lambda: sent(fill(b"begin 644 a.html\n##86)C\n"), b"text/plain"),
    "links": lambda: sent(fill(b"://a# "), b"text/plain"),
    "rewritten links": lambda: sent(fill(SAFE_LINK + b"%41" * 1000 + b" "), b"text/plain"),
    "an invitation": lambda: sent(
        b"BEGIN:VEVENT\n" + fill(b"SUMMARYX\n") + b"COMMENT:", b"text/calendar"
    ),
    "header fields": lambda: fill(b"X-#: a\n") + sent(b""),
    "encoded words": lambda: (
        fill(b"X-#: " + b"=?koi8-r?q?=c1?= =?x?b?a?=" * 75 + b"\n") + sent(b"")
    ),
    "a long subject": lambda: b"Subject: " + fill(b"=?a#?q?=ff?=") + b"\n" + sent(b""),
    "parameters": lambda: sent(b"", b"text/html" + fill(b";name*#*=%41")),
    "empty parts": lambda: parts(b""),
    "HTML parts": lambda: parts(HTML_PART + b"<style>p:empty{top:#px}</style><p>x"),
    "parts with fields": lambda: parts(fill(b"A#:\n", 3000) + b"\nx"),
    "named parts": lambda: parts(b"Content-Type: a/b; name=" + b"=?big5?q?=ff?=x" * 130 + b"\n"),
    "parts in broken charsets": lambda: parts(
        b"Content-Type: text/plain; charset=utf-16\n\n" + b"\0\xd8" * 9000
    ),
    "invitations": lambda: parts(
        b"Content-Type: text/calendar\n\nBEGIN:VEVENT\n" + b"URL:a\nSUMMARY:\nCOMMENT:\n" * 80
    ),
    "encoded parts": lambda: parts(
        b"Content-Transfer-Encoding: base64\n\n" + base64.b64encode(b"x" * 20)
    ),
    "banners": lambda: parts(b"\n" + b"This email came from outside. " * 66),
    "nested parts": lambda: nested(10_000, b""),
    "hyphens in nested parts": lambda: nested(55, fill(b"-\n", MOST)),
    "nested messages": lambda: TOP + fill(b"Content-Type: message/rfc822\n\n") + PITCH,
    "attributes": lambda: sent(b"<p %b>" % fill(b"a# ")),
    "character references": lambda: sent(fill(b"&notx&##x41;&a;")),
    "empty tags": lambda: sent(fill(b"<b></b>")),
    "open tags": lambda: sent(fill(b"<div>")),
    "nested font-size:0": lambda: sent(
        fill(b"<div style='font-size:0'>x") + b"<i style=font-size:9pt>"
    ),
    "reopened formatting": lambda: sent(b"<p>" + fill(b"<b id=#>", 5000) + fill(b"<p>x", MOST)),
    "misnested formatting": lambda: sent(fill(b"<b><i><div>x</b>")),
    "stray end tags": lambda: sent(b"<q><div>" + b"<span>" * 5000 + fill(b"</q>", MOST)),
    "table cells": lambda: sent(b"<table>" + fill(b"<tr><td bgcolor=#>x")),
    "links in a page": lambda: sent(fill(b"<a href='%b'>www.a#.com</a>" % SAFE_LINK)),
    "nested links": lambda: sent(b"<svg><text>" + fill(b"<a href=//#>x")),
    "conditional comments": lambda: sent(fill(b"<!--[if mso]>x-->")),
    "classes": lambda: styled(b".a{top:0}", b"<p class='%b'>" % fill(b"c# ")),
    "distinct styles": lambda: sent(fill(b"<p style='margin:#px 1px 2px 3px'>x")),
    "calculations": lambda: sent(fill(b"<p style='top:calc(1px*#+(1px))'>x")),
    "colours": lambda: sent(fill(b"<p style='background:hsl(#,1%,1%)'>x")),
    "gradients": lambda: sent(fill(b"<p style='background:linear-gradient(###00,red,red,red)'>x")),
    "escapes": lambda: sent(fill(b"<p style='\\74op:#px'>x")),
    "style sheets": lambda: sent(fill(b"<style>p{}</style>")),
    "unused rules": lambda: styled(fill(b".u#{top:0}", MOST)),
    "rules for everything": lambda: styled(fill(b"*{top:0}", MOST)),
    "a long rule": lambda: styled(b"*{%b}" % fill(b"top:0;", MOST)),
    "media queries": lambda: styled(fill(b"@media(width>#px){}", MOST)),
    "nested rules": lambda: styled(b"p,p{" * 15 + fill(b"& &{top:0}", MOST)),
    "backtracking": lambda: styled(b"i " + b"div " * 25 + b"{top:0}", b"<i></i>" + b"<div>" * 5000),
    "attribute selectors": lambda: styled(fill(b"[class*=a#]{top:0}", MOST), b"<p class=a>x" * 900),
    ":has": lambda: styled(fill(b"p:has(~p i#){top:0}", MOST), b"<p>x" * 60),
    ":nth-child": lambda: styled(fill(b"p:nth-last-of-type(#){top:0}", MOST), b"<p>x" * 300),
    ":is": lambda: styled(b"i:is(a%b){top:0}" % (b" [x]" * 20), b"<i x>" * 40),
    "nested :nth-child": lambda: styled(
        b"p%b:not(a)%b{top:0}" % (b":nth-child(n of " * 6, b")" * 6)
    ),
    "substrings": lambda: styled(b"[a*=%bb]{top:0}" % (b"a" * 999), b"<p a=%b>" % fill(b"a", MOST)),
    "words in many scripts": lambda: sent(fill(b"&###; ")),
    "ligatures": lambda: sent(fill("\ufdfa ".encode()), b"text/plain"),
    "RTF": lambda: parts(b"Content-Type: text/rtf\n\n" + fill(rb"{\v<}<\par ", 200_000)),
    "custom properties": lambda: styled(b"*{%btop:var(--a1)}" % fill(b"--a#:0;", 9000)),
    "exploding properties": lambda: styled(
        b"*{%btop:var(--0)}"
        % b"".join(b"--%d:%b;" % (n, b"var(--%d)" % (n + 1) * 9) for n in range(18))
    ),
    "animations": lambda: styled(
        b"@keyframes a{to{%b}}*{animation:a a both}" % fill(b"top:0;", 9000)
    ),
    "generated content": lambda: styled(b"p:before{content:'%b'}" % fill(b"x ", MOST)),
}
