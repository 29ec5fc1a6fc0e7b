"""The sdm report: recall from a sparse distributed memory, and the sdm store against css."""

from crmpy.lab.corpus import Corpus
from crmpy.lab.jobs import Track
from crmpy.lab.page import Page
from crmpy.lab.sdm import mail, messages, recall
from crmpy.lab.trials import say_no_corpus


def report(page: Page, corpus: Corpus | None, track: Track) -> dict[str, object]:
    page.paragraph(
        "A sparse distributed memory (Kanerva, 1988) spreads each item over many locations and"
        " reads it back by their vote. It has a fixed size, and fades when it is overloaded."
    )
    results: dict[str, object] = {
        "activation": recall.activation(page),
        "recall": recall.section(page, track),
        "mail": None if corpus is None else mail.section(page, corpus, track),
        "messages": None if corpus is None else messages.section(page, corpus),
    }
    if corpus is None:
        say_no_corpus(page, "The comparison with css on mail")
    return results
