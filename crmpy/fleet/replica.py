"""This host's database, as something to apply the stream's entries to."""

import os
from collections import Counter

from crmpy import engines
from crmpy.database import state
from crmpy.database.batch import REMOVED, Batch
from crmpy.database.configuration import load_settings
from crmpy.database.ledger.ledger import ledger_head, ledger_in
from crmpy.database.lesson import UNKNOWN
from crmpy.database.location import has_ledger, user_directory, users
from crmpy.database.site.reporting import publish_reports
from crmpy.database.write.layers import each_locked, remove_layer
from crmpy.database.write.plan import NO_CHANGE, plan
from crmpy.database.write.sharing import withdrawals
from crmpy.database.write.trainer import Trainer
from crmpy.fleet.entries import Position
from crmpy.history.recording import days_kept
from crmpy.history.training import erase_history, note_labels, without_text
from crmpy.settings import Settings
from crmpy.user_links import UserLinks


def position_of(directory: str) -> Position | None:
    head = ledger_head(directory)
    return Position.parse(head.position) if head else None


class Replica:
    def __init__(self, root: str) -> None:
        self.root = root
        self._trainers: dict[str | None, Trainer] = {}

    def close(self) -> None:
        while self._trainers:
            self._trainers.popitem()[1].close()

    def _trainer(self, user: str | None) -> Trainer:
        if user not in self._trainers:
            for other in self._trainers.keys() - {None}:
                self._trainers.pop(other).close()
            self._trainers[user] = Trainer(self.root, user)
        return self._trainers[user]

    def settings(self) -> Settings:
        head = ledger_head(self.root)
        return load_settings(self.root, head.recipe if head else None)

    def own_head(self) -> state.Head | None:
        """The shared ledger's head if anything here is trained, CRM114's bare files included."""
        names = () if has_ledger(self.root) else engines.file_names(self.settings().recipe)
        if any(os.path.exists(os.path.join(self.root, name)) for name in names):
            self._trainer(None).apply(Batch())
        head = ledger_head(self.root)
        return head if head and (head.trained_at or head.adopted or users(self.root)) else None

    def set_position(self, position: Position) -> None:
        self._trainer(None).apply(Batch(), str(position))

    def apply(self, position: Position, user: str | None, batch: Batch) -> Counter[str]:
        if batch.erases_something():  # First, so that a crash cannot leave it undone.
            erase_history(self.root, user, batch.without_guesses())
        if user is None:
            outcomes = self._trainer(None).apply(batch, str(position))
        else:
            # The host's position first. After a crash here, the next sync applies the rest.
            self._trainer(None).apply(withdrawals(user, batch), str(position))
            outcomes = self.apply_to_layer(position, user, batch)
        note_labels(self.root, user, batch.without_guesses())
        return outcomes

    def apply_to_layer(self, position: Position, user: str, batch: Batch) -> Counter[str]:
        """Apply a user's entry unless their layer has it already."""
        if batch.removes_user:
            self.close()
            UserLinks(self.root).revoke(user)
            return Counter([REMOVED] * remove_layer(self.root, user))
        theirs = position_of(user_directory(self.root, user))
        if theirs and theirs.entry == position.entry:
            for _, directory in each_locked(self.root, [user]):
                with ledger_in(directory) as ledger:
                    publish_reports(self.root, user, ledger)
            return Counter()
        if not (theirs or batch.adds_something()):
            return Counter([UNKNOWN] * len(batch.lessons))
        # An entry may have been on its way while the fleet changed to a kind with no layers.
        return self._trainer(user).apply(batch, str(position)) if self.has_layers() else Counter()

    def has_layers(self) -> bool:
        return engines.has_layers(self.settings().recipe)

    def split_off_known(self, user: str | None, batch: Batch) -> tuple[Batch | None, Counter[str]]:
        """What of the batch would change something, and the outcomes of the rest."""
        with ledger_in(user_directory(self.root, user)) as ledger:
            foreseen = list(plan(ledger, batch))
            contacts = ledger.contacts.unknown(batch.contacts) if ledger else batch.contacts
        erases_history = batch.erase_history and days_kept(self.root)
        news, outcomes = [], Counter[str]()
        for lesson, outcome in foreseen:
            if outcome == UNKNOWN and erases_history and not lesson.guess:
                # Other hosts' histories may hold it. They need its identity, but not its text.
                news.append(without_text(lesson))
            elif outcome in NO_CHANGE:
                outcomes[outcome] += 1
            else:
                news.append(lesson)
        if not (news or contacts or batch.removes_user):
            return None, outcomes
        return batch.with_only(news, contacts), outcomes
