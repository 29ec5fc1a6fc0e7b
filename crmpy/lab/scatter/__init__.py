"""The scatter report: the paper's figures beside ours, and what numeric features do for mail."""

from crmpy.lab.corpus import Corpus
from crmpy.lab.jobs import Track
from crmpy.lab.page import Page
from crmpy.lab.scatter import capacity, distances, mail
from crmpy.lab.trials import say_no_corpus


def report(page: Page, corpus: Corpus | None, track: Track) -> dict[str, object]:
    page.paragraph(
        "A scatter code gives near numbers near words of n bits, by flipping a share s of the bits"
        " at random for each step. The paper is Smith and Stanford, A Random Walk in Hamming Space."
    )
    results: dict[str, object] = {
        "distances": distances.by_steps(page),
        "radii": distances.radii(page),
        "spread": distances.spread(page),
        "older_codes": distances.older_codes(page),
        "capacity": capacity.section(page, track),
        "mail": None if corpus is None else mail.section(page, corpus, track),
    }
    if corpus is None:
        say_no_corpus(page, "The accuracy of each code on mail")
    return results
