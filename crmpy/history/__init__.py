"""What the filter said of each message, kept for `history_days`.

Gateways append a line to a spool, which is quick and waits for nobody. The spool is folded into
an indexed store by whoever reads next, or else by a housekeeper in the background. This module
is on the one-message path; the store is not.
"""

from crmpy.history.recording import excerpt, note_outcome, note_training, record

__all__ = ["excerpt", "note_outcome", "note_training", "record"]
