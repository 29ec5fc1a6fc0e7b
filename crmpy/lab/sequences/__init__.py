"""The sequences report: the published table, the limits of recall, and a trial on mail."""

from crmpy.lab.corpus import Corpus
from crmpy.lab.jobs import Track
from crmpy.lab.page import Page
from crmpy.lab.sequences import mail, recall
from crmpy.lab.trials import say_no_corpus


def report(page: Page, corpus: Corpus | None, track: Track) -> dict[str, object]:
    page.paragraph(
        "A symbol is 40 columns out of 65,536, each of 10 cells. Every occurrence of it has its own"
        " random cell in each column, so the cells carry the context. A rule leads from each"
        " pattern to the next, and fires as strongly as its pattern resembles the state."
    )
    results: dict[str, object] = {
        "table": recall.table(page),
        "limits": recall.limits(page, track),
        "mail": None if corpus is None else mail.section(page, corpus, track),
    }
    if corpus is None:
        say_no_corpus(page, "The trial on the order of mail headers")
    return results
