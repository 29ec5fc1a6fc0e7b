"""HTML as the text that a reader sees, the text that is hidden, its links and its tags."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crmpy.mail.markup import Markup

MOST_LINKS = 40
_HIDDEN_QUOTED = 5
_HIDDEN_BY = {"display": ("none",), "visibility": ("hidden",), "opacity": ("0", "0.0")}
_UNREADABLE_SIZES = ("0", "0px", "0pt", "0em", "0%", "1px")

# Once glibc has freed a block this large it stops handing the parser's memory back to the system
# after each page, only to fault it in again for the next.
bytes(2 << 20)


class Page:
    """`visible` and `hidden` are UTF-8 text. `links` holds the targets of links and images.

    `tags` is what the first tags say.
    """

    __slots__ = ("hidden", "links", "tags", "visible")

    def __init__(self, source: bytes) -> None:
        markup = Markup(source)
        tree = LexborHTMLParser(markup.prepared)
        self.tags = markup.first_tags
        self.links = [_target(node) for node in tree.css("[href],[src]")[:MOST_LINKS]]
        tree.strip_tags(list(markup.unseen))
        selectors = ",".join(sorted(markup.hiders))
        hidden = [node for node in tree.css(selectors) if _is_hidden(node)] if selectors else []
        self.hidden = b" ".join([_text(node) for node in hidden[:_HIDDEN_QUOTED]]).strip()
        for node in hidden:
            node.decompose(recursive=False)
        self.visible = _text(tree.body) if tree.body else b""


def _text(node: LexborNode) -> bytes:
    return node.text().replace("\xa0", " ").strip().encode()


def _target(node: LexborNode) -> bytes:
    attributes = node.attrs
    link = attributes.get("href") or attributes.get("src") or ""
    return link[:200].encode().removeprefix(b"http").removeprefix(b"s")


def _is_hidden(node: LexborNode) -> bool:
    if node.tag in ("html", "body"):
        # A page that hides all of itself is shown by a style sheet, or by a reader that ignores it.
        return False
    style = "".join((node.attrs.get("style") or "").lower().split()).replace("!important", "")
    for declaration in style.split(";"):
        name, _, value = declaration.partition(":")
        if value in _HIDDEN_BY.get(name, ()):
            return True
        if name == "font-size" and value in _UNREADABLE_SIZES:
            # Layouts zero the size between columns, and set it again where the text is.
            return all(
                inner.mem_id == node.mem_id for inner in node.css("[style*=font i],[size],[class]")
            )
    return False
