"""Mailing each user a list of their newly held messages."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass

from crmpy import digest_mark
from crmpy.database.files import write_lock
from crmpy.database.location import user_name
from crmpy.errors import InputError
from crmpy.filter import Filter
from crmpy.quarantine import index
from crmpy.quarantine.digest_text import PLAIN_ADDRESS, digest_message
from crmpy.quarantine.files import Held
from crmpy.quarantine.held import Quarantine
from crmpy.quarantine.passes import expire_passes
from crmpy.quarantine.release_settings import ReleaseSettings
from crmpy.quarantine.selection import Selection, Wanted
from crmpy.quarantine.sending import send_with_pass
from crmpy.user_links import UserLinks

MOST_LISTED = 50
REASON = "crmpy's own digest"
# Mail that someone has marked as spam has been seen.
_NEW = Wanted(confirmed=False, unlisted=True)
_SECONDS_BETWEEN_COMMITS = 1


@dataclass(frozen=True)
class Digest:
    """One user's. With no address, they have none that a digest may go to."""

    user: str
    address: str
    count: int
    listed: list[Held]
    # The next hop's reply, if it refused.
    refusal: str = ""


class _SentDigests:
    """Notes in the index what they listed, in batches: a commit takes longer than a digest."""

    def __init__(self, quarantine: Quarantine) -> None:
        self._quarantine = quarantine
        self._pending: list[tuple[list[str], set[str]]] = []
        # The first is noted at once, so that an index that cannot be written stops the run.
        self._due = 0.0

    def add(self, ids: list[str], names: set[str]) -> None:
        self._pending.append((ids, names))
        if time.monotonic() >= self._due:
            self.close()

    def close(self) -> None:
        if self._pending:
            with self._quarantine.indexed(catch_up=False) as sql:
                for ids, names in self._pending:
                    index.mark_listed(sql, ids, names)
        self._pending, self._due = [], time.monotonic() + _SECONDS_BETWEEN_COMMITS


def send_digests(
    shared: Filter,
    settings: ReleaseSettings,
    public_url: str,
    local_domains: Collection[str],
    only_user: str = "",
    dry_run: bool = False,
) -> Iterator[Digest]:
    """Each as it is done. It raises if the next hop is down, and the rest wait for the next run."""
    quarantine = Quarantine(settings.quarantine, shared.directory)
    links = UserLinks(shared.directory)
    # A second run waits here, and then finds nothing new.
    lock = nullcontext() if dry_run else write_lock(digest_mark.make_folder(shared.directory))
    with lock, closing(_SentDigests(quarantine)) as sent:
        if not dry_run:
            expire_passes(settings.quarantine)
        for user, names in _users_with_new_mail(quarantine, only_user):
            with quarantine.indexed(catch_up=False) as sql:
                new = Selection(sql, settings.quarantine, _NEW, names)
                ids, listed = new.ids(), list(new.messages(least_certain=True, most=MOST_LISTED))
            if not ids:
                continue
            address, refused = _address(user, names, local_domains), {}
            if address and not dry_run:
                text = digest_message(address, listed, len(ids), links.url(public_url, user))
                text = digest_mark.with_mark(shared.directory, text, address.partition("@")[2])
                # With no sender, a digest that cannot be delivered does not bounce.
                if not (refused := send_with_pass(shared, settings, text, "", [address], REASON)):
                    sent.add(ids, names)
            yield Digest(user, address, len(ids), listed, refused.get(address, ""))


def _users_with_new_mail(quarantine: Quarantine, only_user: str) -> list[tuple[str, set[str]]]:
    """Each with the recipients that stand for them."""
    users = defaultdict(set)
    with quarantine.indexed() as sql:
        for (name,) in sql.execute("SELECT DISTINCT name FROM recipients WHERE NOT listed"):
            with suppress(InputError):  # No page can be opened under such a name.
                users[quarantine.aliases.resolve(user_name(name))].add(name)
    wanted = quarantine.aliases.resolve(only_user) if only_user else ""
    return [it for it in sorted(users.items()) if wanted in ("", it[0], it[0].partition("@")[0])]


def _address(user: str, names: set[str], local_domains: Collection[str]) -> str:
    """The user's own address if it will do, and otherwise one of their aliases."""
    login = user.partition("@")[0]
    for address in user, *sorted(names, key=lambda it: (it.partition("@")[0] != login, it)):
        if PLAIN_ADDRESS.fullmatch(address) and address.partition("@")[2] in local_domains:
            return address
    return ""
