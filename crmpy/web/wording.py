"""Small pieces of the pages' sentences."""

from collections.abc import Iterable, Sequence

from crmpy.wording import counted

LONGEST_NAME = 70
LONGEST_SENTENCE = 500
MOST_SENTENCES = 3


def quoted(subject: str) -> str:
    """A message's name in a notice."""
    if not subject:
        return "the message with no subject"
    return f"“{subject[:LONGEST_NAME]}{'…' * (len(subject) > LONGEST_NAME)}”"


def listed(names: Sequence[str]) -> str:
    """Messages by name, with a count for those past the second."""
    if len(names) <= 2:
        return " and ".join(names)
    return f"{names[0]}, {names[1]} and {counted(len(names) - 2, 'other message')}"


def sentence(text: str) -> str:
    """An error's message, which starts in lower case, as a sentence. A path or name stays as is."""
    first = text.partition(" ")[0]
    text = text[:1].upper() + text[1:] if first.isalpha() else text
    return text[:LONGEST_SENTENCE].removesuffix(".") + "."


def sentences(texts: Iterable[str]) -> str:
    """The first few that differ, and a count of the rest."""
    distinct = list(dict.fromkeys(texts))
    rest = len(distinct) - MOST_SENTENCES
    return " ".join(map(sentence, distinct[:MOST_SENTENCES] + [f"and {rest:,} more"] * (rest > 0)))


def size_text(size: int) -> str:
    for unit, bits in ("MiB", 20), ("KiB", 10):
        if size >> bits:
            return f"{round(size / (1 << bits), 1):g} {unit}"
    return f"{size} bytes"
