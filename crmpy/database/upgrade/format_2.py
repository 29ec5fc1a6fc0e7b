"""From format 1, which told a message from its tagged, wrapped or framed copy."""

from crmpy.database.ledger.ledger import Ledger
from crmpy.database.lesson import Lesson
from crmpy.database.write.teaching import bare_message


def step(ledger: Ledger) -> None:
    """Give kept mail today's identities. Other mail gets its own when it is next taught."""
    changed = []
    for entry in ledger.messages.kept():
        if entry.message is not None:
            lesson = Lesson(bare_message(entry.message), entry.spam, former=entry.message)
            # Of an abridged message, neither identity can be worked out again.
            if lesson.former_identity == entry.identity:
                changed.append((entry.identity, lesson.identity))
    for former, identity in changed:
        ledger.messages.reidentify(former, identity)
