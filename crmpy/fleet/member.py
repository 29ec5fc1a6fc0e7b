"""One host's part in a fleet: catching up, sending lessons and making checkpoints."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import TypeVar

from crmpy.database.batch import Batch
from crmpy.database.files import make_directory, make_subfolder, sync, write_lock
from crmpy.database.ledger.ledger import DamagedLedger
from crmpy.database.maintenance.restore import scratch
from crmpy.database.model import layer_recipe
from crmpy.errors import DatabaseError, SettingsError, UnavailableError
from crmpy.fleet import copies
from crmpy.fleet.entries import (
    FORMAT,
    EntryId,
    Position,
    broken_stream,
    decode,
    encode,
    in_entries,
    new_token,
)
from crmpy.fleet.options import FleetOptions
from crmpy.fleet.outbox import Outbox
from crmpy.fleet.replica import Replica, position_of
from crmpy.fleet.stream import FleetHead, Stream
from crmpy.fleet.terms import check_terms, terms_of

# A new host applies each entry in a transaction of its own, so their number is bounded too.
MOST_ENTRIES = 2000
# Each further attempt means that another host made a checkpoint during the last.
_ATTEMPTS = 5

Result = TypeVar("Result")


class Member:
    """Call its methods inside `locked()`."""

    def __init__(self, root: str, options: FleetOptions, notify: Callable[[str], None]) -> None:
        self.options = options
        self.stream = Stream(options)
        self.entries_applied = 0
        self._root = root
        self._notify = notify
        self._replica = Replica(root)
        self._folder = os.path.join(root, "fleet")
        self._joining = os.path.join(self._folder, "joining")
        # What came of the entries that are being sent.
        self._awaited: dict[EntryId, Counter[str] | None] = {}
        make_directory(root)
        make_subfolder(self._folder)
        self._outbox = Outbox(os.path.join(self._folder, "sent"))

    def close(self) -> None:
        self.stream.close()
        self._replica.close()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One process on a host works at a time, so entries are applied once and in order."""
        with write_lock(self._folder):
            yield

    def sync(self, founding: bool = False) -> FleetHead | None:
        """Catch up, and make a checkpoint if due. None with no fleet, nor cause to found it."""
        if not (founding or self.stream.head() or self._replica.own_head()):
            return None
        head = self._catch_up()
        if head.format < FORMAT:
            head = self._upgrade_fleet(head)
        if os.path.isdir(self._joining):
            self._share_own_training(head)
            head = self._catch_up()
        self._checkpoint_if_due(head)
        return head

    def take_checkpoint(self) -> None:
        """Start again from the fleet's model, whatever state this host's is in."""
        if not (head := self.stream.head()):
            raise UnavailableError(f"{self.options.server}: there is no fleet to take a model from")
        with suppress(DamagedLedger):
            if not (mine := position_of(self._root)) or mine.epoch != head.epoch:
                self._set_own_training_aside(head, mine, even_if_unlike=True)
        self._resend(head)
        if not self._restore(head):
            raise self._keeps_changing()

    def submit(self, user: str | None, batch: Batch) -> Counter[str]:
        self.sync(founding=True)
        if user and not batch.removes_user:
            layer_recipe(self._replica.settings().recipe)  # Refuses a kind that has no layers.
        outcomes: Counter[str] = Counter()
        for group in in_entries(batch.lessons, self.options.stream_bytes):
            outcomes += self._send(user, batch.with_only(group))
        return outcomes if batch.lessons else self._send(user, batch)

    def publish(self, change: Callable[[], Result], impose: bool) -> Result:
        """Make this host's model and terms the fleet's, once `change` has been at them.

        A host that has not joined the fleet replaces its model only with `impose`.
        """
        head = self.stream.head()
        try:
            mine = position_of(self._root)
        except DamagedLedger:
            # What could be salvaged here must not replace what the other hosts have whole.
            cause = "its ledger is damaged; crmpy sync --replace takes the fleet's"
            raise DatabaseError(f"{self._root}: {cause}") from None
        if head and mine and mine.epoch == head.epoch:
            # New settings may forbid catching up. Every host then replays the rest afterwards.
            with suppress(SettingsError):
                head = self._catch_up()
            self._replica.close()
            result = change()
            published = self._upload_edition(head)
        elif head and not impose:
            self._notify("this host has not joined the fleet, so only its own database changes")
            return change()
        elif head and not self._replica.own_head():
            raise DatabaseError(f"{self._root}: there is no training here to give the fleet")
        else:
            result = change()
            published = self._found(head)
        if not published:
            raise UnavailableError("the fleet moved on meanwhile and keeps its model; try again")
        return result

    def _send(self, user: str | None, batch: Batch) -> Counter[str]:
        for _ in range(_ATTEMPTS):
            news, outcomes = self._replica.split_off_known(user, batch)
            if not news:
                return outcomes
            mine, payload = self._position(), encode(user, news)
            if entry := self.stream.append(mine.epoch, payload, news.erases_something()):
                self._outbox.add(mine.epoch, entry, payload)
                self._awaited = {entry: None}
            self._checkpoint_if_due(self._catch_up())
            if entry and (applied := self._awaited[entry]) is not None:
                return outcomes + applied
        raise self._keeps_changing()

    def _keeps_changing(self) -> UnavailableError:
        return UnavailableError(f"{self.options.server}: the stream keeps changing; try again")

    def _position(self) -> Position:
        position = position_of(self._root)
        assert position, "only a host that has caught up gets here"
        return position

    # Catching up

    def _catch_up(self) -> FleetHead:
        restored = None
        for _ in range(_ATTEMPTS):
            if not (head := self.stream.head()):
                self._found(None)
                continue
            mine = position_of(self._root)
            if mine and head.continues(mine):
                check_terms(self._replica.settings(), head.terms)
                if self._replay(mine, head.last):
                    self._outbox.prune()
                    return head
            # Do this first: after a restore, we could no longer tell that the server lost entries.
            if mine and mine.epoch == head.epoch:
                self._resend(head)
            else:
                self._set_own_training_aside(head, mine)
            before, restored = restored, self._restore(head)
            if restored and restored == before:
                raise broken_stream("it does not continue from its checkpoint")
        raise self._keeps_changing()

    def _replay(self, position: Position, last: int) -> bool:
        """Apply the entries up to `last`. False if the stream does not go on from `position`."""
        if not (page := self.stream.read(position.entry)):
            return False
        user, batch = decode(page[0][1])
        if user:
            self._replica.apply_to_layer(position, user, batch)
        while page:
            for entry, payload in page[1:]:
                position = position._replace(entry=entry)
                outcomes = self._replica.apply(position, *decode(payload))
                self.entries_applied += 1
                if entry in self._awaited:
                    self._awaited[entry] = outcomes
            if position.entry.number >= last or len(page) == 1:
                return True
            page = self.stream.read(position.entry)
        return False

    def _resend(self, head: FleetHead) -> None:
        resent = 0
        for entry, payload in self._outbox.entries(head.epoch):
            erases = decode(payload)[1].erases_something()
            resent += bool(self.stream.append(head.epoch, payload, erases, once=entry))
        if resent:
            self._notify(f"the server had lost {resent} of this host's entries; sent them again")

    def _restore(self, head: FleetHead) -> Position | None:
        if not head.has_checkpoint:
            raise UnavailableError(
                f"{self.options.server}: the checkpoint is gone; crmpy sync on a host that is up "
                "to date makes a new one"
            )
        with scratch(self._folder) as copy, TemporaryFile(dir=self._folder) as archive:
            if not self.stream.download(archive):
                return None
            copies.unpack(archive, copy)
            self._replica.close()
            copies.restore(self._root, copy)
        self._notify(f"took the fleet's checkpoint: {self._replica.settings().recipe}")
        return position_of(self._root)

    # Joining with training of one's own

    def _set_own_training_aside(
        self, head: FleetHead, mine: Position | None, even_if_unlike: bool = False
    ) -> None:
        parent = head.parent
        related = mine and parent and mine.epoch == parent.epoch
        if mine and parent and related and mine.entry.number <= parent.entry.number:
            return  # The founder knew all that this host knows.
        if not (own := self._replica.own_head()) or os.path.isdir(self._joining):
            return
        if not even_if_unlike:
            check_terms(self._replica.settings(), head.terms, with_recipe=False)
            if own.adopted and not related:
                raise SettingsError(
                    f"{self._root}: its files hold CRM114's training, which cannot be merged; "
                    "crmpy sync --replace takes the fleet's model, and --publish imposes this one"
                )
        with scratch(self._folder) as copy:
            copies.save(self._root, copy)
            os.rename(copy, self._joining)
        sync(self._folder)

    def _share_own_training(self, head: FleetHead) -> None:
        was = position_of(self._joining)
        # If the founder was behind this host, this host's labels are the later ones.
        later = bool(was and head.parent and was.epoch == head.parent.epoch)
        outcomes: Counter[str] = Counter()
        for user in copies.layers(self._joining) if self._replica.has_layers() else [None]:
            for batch in copies.training_in(self._joining, user, self.options.stream_bytes):
                batch.relabel = later
                outcomes += self._send(user, batch)
        kept = os.path.join(self._folder, time.strftime("before-%Y%m%d-%H%M%S"))
        os.rename(self._joining, kept)
        shared = ", ".join(f"{count} {what}" for what, count in outcomes.items()) or "none"
        self._notify(f"shared this host's own training ({shared}); its old database is in {kept}")

    # Checkpoints

    def _found(self, replaces: FleetHead | None) -> bool:
        parent = position_of(self._root)
        position = Position(new_token(), new_token(), EntryId(1, new_token()))
        if founded := self._upload(position, replaces, parent):
            self._replica.set_position(position)
            self._notify(f"founded the fleet {self.options.name!r} on {self.options.server}")
        return founded

    def _upload_edition(self, head: FleetHead) -> bool:
        position = self._position()._replace(edition=new_token())
        # If the upload fails, the unknown edition makes this host take the fleet's model again.
        self._replica.set_position(position)
        return self._upload(position, head)

    def _upgrade_fleet(self, head: FleetHead) -> FleetHead:
        """Hosts that upgraded at different places would score differently, so all take one's."""
        if self._upload_edition(head):
            self._notify("upgraded the fleet: other hosts need this crmpy to train or sync")
        if (head := self._catch_up()).format < FORMAT:
            raise self._keeps_changing()
        return head

    def _checkpoint_if_due(self, head: FleetHead) -> None:
        fullness = max(head.size / self.options.stream_bytes, head.entries / MOST_ENTRIES)
        forgot = head.seconds_since_forget
        purge = forgot is not None and forgot >= self.options.forget_seconds
        due = fullness >= 1 or purge or not head.has_checkpoint
        # Past twice the limit, a host that died holding the lease is not waited for.
        if due and (self.stream.take_lease() or fullness >= 2):
            # The entry at a checkpoint stays in the stream, so it had better hold no mail.
            self.stream.append(head.epoch, encode(None, Batch()))
            head = self._catch_up()
            self._upload(self._position(), head)

    def _upload(
        self, position: Position, replaces: FleetHead | None, parent: Position | None = None
    ) -> bool:
        with scratch(self._folder) as copy, TemporaryFile(dir=self._folder) as archive:
            copies.save(self._root, copy)
            copies.pack(copy, position, archive)
            terms = terms_of(self._replica.settings())
            return self.stream.upload(archive, position, terms, replaces, parent)
