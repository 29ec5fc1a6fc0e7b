"""What the filter said of each message, kept for `history_days`.

Gateways append a line to a spool, which is quick and waits for nobody. `open_history` moves the
spool into a SQLite store before anything is read from it. This module is on the one-message path;
the store is not.
"""

from crmpy.history.recording import note_outcome, note_training, record

__all__ = ["note_outcome", "note_training", "record"]
