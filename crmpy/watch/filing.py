"""Judging mail that is new among the good, and moving it to Junk or Unsure if asked."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from crmpy import history
from crmpy.accounts.account import Account, Folder, Refused, Transfer
from crmpy.accounts.roles import Role
from crmpy.errors import DatabaseError, SettingsError
from crmpy.filter import Filter
from crmpy.verdict import SPAM, UNSURE, Verdict
from crmpy.watch.index import Index
from crmpy.watch.moves import Arrival, Move

_NEW_UNSURE_FOLDER = "Unsure"


class Filer:
    """It serves one pass over the folders, which it knows by their ids in the index."""

    def __init__(
        self,
        account: Account,
        index: Index,
        spam_filter: Filter,
        folders: Mapping[int, Folder],
        roles: Collection[Role],
        done: Counter[str],
    ) -> None:
        """`roles` are those of the folders that mail may be filed in."""
        self._account = account
        self._index = index
        self._filter = spam_filter
        self._folders = folders
        self._roles = roles
        self._done = done
        self.has_filed = False

    def needs_verdict(self, arrival: Arrival) -> bool:
        return arrival.role == Role.GOOD and (self._may_file(arrival) or arrival.tag == "spam")

    def _may_file(self, arrival: Arrival) -> bool:
        return bool(self._roles) and self._folders[arrival.folder].is_inbox

    def judge(self, newcomers: Sequence[tuple[Move, bytes]]) -> None:
        """The verdicts are on disk before any mail moves, lest our move pass for the user's."""
        verdicts = [self._verdict(message) for _, message in newcomers]
        moves = [self._judged(move, it) for (move, _), it in zip(newcomers, verdicts, strict=True)]
        self._index.settle(moves)
        filed = self.file_waiting()
        for (move, message), verdict in zip(newcomers, verdicts, strict=True):
            if verdict and self._may_file(move.arrival):
                target = filed.get(move.arrival.locator)
                history.record(
                    self._filter.directory,
                    "watch",
                    message,
                    verdict,
                    "filed" if target else "left",
                    user=self._filter.user,
                    recipients=[self._account.recipient],
                    detail=target or self._folders[move.arrival.folder].name,
                )

    def _verdict(self, message: bytes) -> Verdict | None:
        try:
            return self._filter.classify(message) if message.strip() else None
        except DatabaseError as error:
            # There may be no database until the first move makes one.
            self._done[f"not judged ({error})"] += 1
            return None

    def _judged(self, move: Move, verdict: Verdict | None) -> Move:
        role = None
        if verdict and verdict.label == SPAM:
            role = Role.JUNK
        # With a reason, it is the untrained filter's answer to everything.
        elif verdict and verdict.label == UNSURE and not verdict.reason:
            role = Role.UNSURE
        may_file = role in self._roles and self._may_file(move.arrival)
        return move._replace(judged_spam=role == Role.JUNK, file_in=role if may_file else None)

    def file_waiting(self) -> dict[bytes, str]:
        """Move what has been judged, and give the new folder of each by its old locator."""
        filed: dict[bytes, str] = {}
        for role in self._roles:
            target = main_folder(self._folders.values(), role)
            for number, folder in self._folders.items():
                if not (target and folder.is_inbox) or folder.generation is None:
                    continue
                try:
                    for locators in self._index.to_file(number, role):
                        moved = self._account.move_unread(
                            folder, [*map(Transfer, locators)], target
                        )
                        filed.update(dict.fromkeys(moved, target.name))
                        self._done[f"filed in {target.name}"] += len(moved)
                except Refused as refusal:
                    self._account.skipped[f"filing in {target.name}"] = str(refusal)
        self.has_filed |= bool(filed)
        return filed


def main_folder(folders: Collection[Folder], role: Role) -> Folder | None:
    return min((it for it in folders if it.role == role), key=lambda it: it.rank, default=None)


def folders_to_file_in(account: Account, roles: Collection[Role]) -> list[Folder]:
    """All the account's folders, with an Unsure folder made if one is needed."""
    folders = account.folders()
    if Role.UNSURE in roles and not main_folder(folders, Role.UNSURE):
        account.create_folder(_NEW_UNSURE_FOLDER)
        folders = account.folders()
    if Role.JUNK in roles and not main_folder(folders, Role.JUNK):
        raise SettingsError(
            f"{account.name}: there is no Junk folder to file spam in: name it with --junk"
        )
    return folders
