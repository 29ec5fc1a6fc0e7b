"""Marking a message, releasing it, and taking back exactly what either of those taught."""

from collections.abc import Iterable
from contextlib import suppress

from crmpy.database.lesson import Lesson
from crmpy.errors import CrmpyError, DatabaseError, InputError, describe
from crmpy.filter import Filter
from crmpy.history.marks import marks_of, restore_marks
from crmpy.history.recording import note_training
from crmpy.quarantine.held import NotHeld
from crmpy.quarantine.release import release
from crmpy.server.helpers.channel import JobFailedError
from crmpy.server.log import log
from crmpy.undo import take_back, train_with_undo
from crmpy.web import examining
from crmpy.web.context import Context
from crmpy.web.items import Gone, Item, find_item, layers_of
from crmpy.web.notices import ActionResult


class Actions:
    """Those of one visitor: a `user`, or with "" the administrator.

    Each fills in an ActionResult as it goes, so that even one that fails halfway can be undone.
    """

    def __init__(self, context: Context, user: str, trains_shared: bool = False) -> None:
        self._context = context
        self._user = user
        self._trains_shared = trains_shared and not user

    def mark(self, item: Item, spam: bool, result: ActionResult) -> None:
        layers, quarantine = self._layers(item.users), self._context.quarantine
        if item.held and quarantine and not item.held.confirmed:
            quarantine.confirm(item.held.id, True, self._user)
            result.confirmed = item.held.id
        if not (layers or item.held):
            raise InputError("this site keeps no training for each user")
        try:
            self._train(item, layers, spam, result)
        except JobFailedError:
            # It can never be trained, and would otherwise wait in Review for good.
            for layer in layers if item.identity else ():
                note_training(layer.directory, layer.user, [Lesson(b"", spam, item.identity)])
            result.problem = "it breaks the classifier, so nothing was learned from it"

    def release(self, item: Item, result: ActionResult) -> None:
        context = self._context
        if not (item.held and context.site):
            raise InputError("only held mail can be released")
        done = release(context.shared, context.site, item.held.id, self._user, train=False)
        result.released, result.refused = True, done.refused
        try:
            self._train(item, self._layers(done.delivered), False, result)
        except (CrmpyError, OSError) as error:
            result.problem = f"it was not trained: {self.cause(error)}"

    def undo(self, result: ActionResult) -> None:
        """Raises InputError, with the reason, if any of its training stands."""
        context, changes = self._context, result.changes
        layers = {it: context.shared.taught_by(it, own_layer=True) for it in changes}
        for name, layer in layers.items():
            if (after := changes[name].after) and layer.label_of(result.identity) != after.spam:
                raise InputError("it has been marked again or erased since")
        text = self._text(result, list(layers.values()))
        # Taking training back blanks the marks of every copy, so note first what they should be.
        lesson = examining.lesson_known_as(text, None, result.identity)
        marks = self._marks(lesson) if changes else {}
        marks |= {it: was for it, (was, now) in result.marks.items() if marks.get(it) == now}
        if not all(take_back(layers[name], it, text) for name, it in changes.items()):
            raise InputError("it has been marked again or erased since")
        if marks:
            restore_marks(context.directory, [(*where, label) for where, label in marks.items()])
        if result.confirmed and context.quarantine:
            with suppress(NotHeld):
                context.quarantine.confirm(result.confirmed, False, self._user)
        result.undone = True

    def cause(self, error: Exception) -> str:
        """A user is not told the names of the site's files and servers."""
        if isinstance(error, NotHeld):
            return str(Gone())
        if not self._user or isinstance(error, InputError):
            return describe(error)
        log(f"a user's page failed: {describe(error)}")
        return "it did not work, so try again later or tell your administrator"

    def _layers(self, owners: Iterable[str]) -> list[Filter]:
        layers = layers_of(self._context, owners, self._user)
        if self._trains_shared and all(layer.user for layer in layers):
            layers.append(self._context.shared.taught_by(layers[0].user, own_layer=False))
        return layers

    def _train(self, item: Item, layers: list[Filter], spam: bool, result: ActionResult) -> None:
        if not layers:
            return
        if not item.message:
            raise InputError("its text is no longer kept, so it cannot be trained")
        lesson = self._context.guarded(examining.lesson, item.message, spam, item.identity)
        result.identity = lesson.identity
        before = self._marks(lesson)
        try:
            for layer in layers:
                result.changes[layer.user] = train_with_undo(layer, lesson)
        finally:
            after = self._marks(lesson)
            result.marks = {
                it: (was, after[it]) for it, was in before.items() if after.get(it, was) != was
            }

    def _marks(self, lesson: Lesson) -> dict[tuple[int, str], str]:
        """A damaged history must not keep a message from being trained."""
        with suppress(DatabaseError):
            return {(row, user): it for row, user, it in marks_of(self._context.directory, lesson)}
        return {}

    def _text(self, result: ActionResult, layers: list[Filter]) -> bytes:
        for layer in layers:
            if text := layer.trained_text(result.identity):
                return text
        with suppress(Gone):
            if text := find_item(self._context, result.key, self._user).message:
                return text
        if layers:
            raise InputError("its text is no longer kept")
        return b""
