"""An export from Proton Mail: every folder's ID.eml files together, each with ID.metadata.json."""

import os

from crmpy.errors import InputError
from crmpy.mail.stores.marks import Marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Proton's own labels have the same ids in every account.
_MARKS = {"0": "inbox", "1": "draft", "2": "sent", "3": "trash", "4": "spam", "7": "sent"}
_MARKS |= {"8": "draft", "9": "draft", "10": "flagged", "12": "draft"}
_LARGEST_FILE = 16 << 20
# Whatever else the JSON holds than we expect raises one of these.
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def _payload(path: str) -> "Any":
    import json

    with open(path, "rb") as file:
        return json.loads(file.read(_LARGEST_FILE))["Payload"]


class ProtonExport:
    def __init__(self, directory: str, label_names: dict[str, str]) -> None:
        self._directory = directory
        self._label_names = label_names

    def marks(self, name: str) -> Marks:
        """Raises InputError without the metadata, since the message could then be anything."""
        metadata = f"{os.path.splitext(name)[0]}.metadata.json"
        marks = Marks()
        marks.mixed = True
        try:
            fields = _payload(os.path.join(self._directory, metadata))
            ids = [str(it) for it in fields["LabelIDs"]]
            marks.seen = fields.get("Unread", 0) in (0, "0")
            marks.answered = bool(fields.get("IsReplied") or fields.get("IsRepliedAll"))
        except _DAMAGE:
            raise InputError(f"{metadata}, which names its folder, is missing or damaged") from None
        vars(marks).update({_MARKS[it]: True for it in ids if it in _MARKS})
        marks.labels = tuple(self._label_names.get(it, it) for it in ids)
        return marks


def proton_export(directory: str) -> ProtonExport | None:
    """It is known by its labels.json, or else by its name, such as mail_20260301_100000."""
    path = os.path.join(directory, "labels.json")
    try:
        if os.path.isfile(path):
            labels = {str(it["ID"]): str(it.get("Path") or it["Name"]) for it in _payload(path)}
            return ProtonExport(directory, labels)
    except _DAMAGE:
        pass
    word, *stamps = os.path.basename(os.path.abspath(directory)).split("_")
    is_named_so = word == "mail" and [len(it) * it.isdecimal() for it in stamps] == [8, 6]
    return ProtonExport(directory, {}) if is_named_so else None
