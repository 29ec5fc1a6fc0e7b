"""Which doctypes leave a page in quirks mode, where tables reset the font and CSS is laxer."""

_ALWAYS = (b"//dtd html 3", b"//dtd html 2", b"html 4.0 transitional", b"html 4.0 frameset")
_WITHOUT_ADDRESS = (b"html 4.01 transitional", b"html 4.01 frameset")
_LONGEST = 300


def is_quirky(doctype: bytes) -> bool:
    opening, *quoted = doctype[:_LONGEST].lower().replace(b"'", b'"').split(b'"')
    if opening.removeprefix(b"<!doctype").split() not in (
        [b"html", b"public"] if quoted else [b"html"],
        [b"html", b"system"] if quoted else [b"html"],
    ):
        return True
    if not quoted:
        return False
    quirky = _ALWAYS if len(quoted) > 2 else _ALWAYS + _WITHOUT_ADDRESS
    return quoted[0].startswith(b"-//ietf//") or any(name in quoted[0] for name in quirky)
