"""Made-up mailings, whose copies differ as a campaign's do."""

import random

from tests.letters import letter

_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]


def variant(number, campaign=0, sender=None):
    """It leans on good mail's words, so that only a report can catch it."""
    draw = random.Random(campaign)
    words = ["".join(draw.choices(_SYLLABLES, k=3)) for _ in range(150)]
    draw = random.Random(1000 * campaign + number)
    for _ in range(4):
        words[draw.randrange(len(words))] = f"code{draw.randrange(10**6)}"
    header = letter(5000 + number, False, sender or f"offer{number}@mailer{number}.test")
    text = letter(6000 + campaign, False).partition(b"\n\n")[2]
    return header.partition(b"\n\n")[0] + b"\n\n" + text + " ".join(words).encode() + b"\n"
