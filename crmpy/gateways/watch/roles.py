"""What each folder is for, from the user's word, the server's marks or its name."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from crmpy.errors import SettingsError


class Role(StrEnum):
    GOOD = "good"
    JUNK = "junk"
    UNSURE = "unsure"
    TRASH = "trash"
    IGNORE = "ignore"


class Listed(NamedTuple):
    name: str
    path: tuple[str, ...]
    # IMAP's mailbox attributes, in lower case.
    marks: Collection[bytes] = ()


# RFC 6154 and RFC 8457. The last three show mail that really lies in other folders.
_MARKS = {
    rb"\junk": Role.JUNK,
    rb"\trash": Role.TRASH,
    rb"\sent": Role.IGNORE,
    rb"\drafts": Role.IGNORE,
    rb"\all": Role.IGNORE,
    rb"\flagged": Role.IGNORE,
    rb"\important": Role.IGNORE,
}
_USUAL_NAMES = {
    Role.JUNK: """junk, spam, junk mail, junk email, bulk, bulk mail, spambox, probably spam,
        caughtspam, quarantine, spamverdacht, unerwünscht, werbung unerwünscht, indésirables,
        courrier indésirable, éléments indésirables, pourriel, pourriels, correo no deseado,
        no deseado, correo basura, posta indesiderata, indesiderata, lixo eletrônico,
        e-mail de lixo, ongewenste e-mail, ongewenst, skräppost, uønsket mail, uønsket e-post,
        søppelpost, roskaposti, wiadomości-śmieci, niechciane, nevyžádaná pošta, levélszemét,
        gereksiz, önemsiz e-posta, istenmeyen, спам, нежелательная почта, ανεπιθύμητα,
        迷惑メール, 垃圾邮件, 垃圾郵件, 스팸, 스팸함, 정크 메일""",
    Role.UNSURE: "unsure, junk unsure, spam unsure",
    Role.TRASH: """trash, bin, deleted, deleted items, deleted messages, recycle bin, wastebasket,
        papierkorb, gelöscht, gelöschte elemente, gelöschte objekte, corbeille, éléments supprimés,
        papelera, elementos eliminados, cestino, posta eliminata, lixeira, lixo, itens excluídos,
        itens eliminados, prullenbak, prullenmand, verwijderde items, papperskorg, papperskorgen,
        borttaget, papirkurv, slettet post, slettede elementer, roskakori, poistetut, kosz,
        elementy usunięte, koš, odstraněná pošta, kuka, törölt elemek, çöp kutusu, silinmiş öğeler,
        корзина, удаленные, кошик, κάδος απορριμμάτων, ゴミ箱, ごみ箱, 削除済みアイテム, 已删除,
        已删除邮件, 垃圾桶, 휴지통, 지운 편지함""",
    Role.IGNORE: """sent, sent items, sent mail, sent messages, drafts, draft, outbox, templates,
        all mail, starred, important, virtual, expunged, gesendet, gesendete elemente,
        gesendete objekte, entwürfe, postausgang, alle nachrichten, envoyés, éléments envoyés,
        messages envoyés, brouillons, tous les messages, enviados, elementos enviados, borradores,
        posta inviata, inviata, bozze, itens enviados, rascunhos, verzonden, verzonden items,
        concepten, skickat, utkast, sendt, sendt post, kladder, lähetetyt, luonnokset, wysłane,
        kopie robocze, odeslaná pošta, koncepty, elküldött elemek, piszkozatok, gönderilenler,
        taslaklar, отправленные, черновики, 送信済み, 送信済みアイテム, 下書き, 已发送, 草稿,
        草稿箱, 보낸편지함, 임시보관함""",
}
# Folders that only hold the real top level.
_ROOTS = ("inbox", "gmail", "googlemail")


def _plain(name: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))


_NAMES = {_plain(name): role for role, names in _USUAL_NAMES.items() for name in names.split(",")}


def _typed(name: str) -> str:
    """A folder's name, however its levels are separated."""
    levels = unicodedata.normalize("NFC", name).casefold().replace("/", ".").strip(".")
    return levels.removeprefix("inbox.")


def assign_roles(
    folders: Collection[Listed], chosen: Mapping[Role, Sequence[str]]
) -> list[tuple[Role, int]]:
    """Each folder's role and rank. A subfolder has the role of its nearest special parent."""
    named = {_typed(name): role for role, names in chosen.items() for name in names}
    present = {_typed(folder.name) for folder in folders}
    for role, names in chosen.items():
        for name in names:
            # A misspelt Junk or Trash would leave the real one counted as good mail.
            if _typed(name) not in present and role != Role.IGNORE:
                known = ", ".join(sorted(folder.name for folder in folders))
                raise SettingsError(f"there is no {role} folder {name!r}; the folders are {known}")
    marked = {f.path: _MARKS[mark] for f in folders for mark in f.marks if mark in _MARKS}
    return [
        (
            _role(path, named, marked),
            0 if _typed(name) in named else 1 if path in marked else 1 + len(path),
        )
        for name, path, _ in folders
    ]


def _role(
    path: tuple[str, ...], named: Mapping[str, Role], marked: Mapping[tuple[str, ...], Role]
) -> Role:
    parents = [path[:depth] for depth in range(len(path), 0, -1)]
    top = 1 if len(path) > 1 and _plain(path[0]) in _ROOTS else 0
    for parent in parents:
        if len(parent) > top and (role := named.get(_typed(".".join(parent)))):
            return role
    usual = [_NAMES.get(_plain(level)) for level in path[top:]]
    role = next((marked[parent] for parent in parents if parent in marked), usual[0])
    if role == Role.JUNK and usual[-1]:
        return usual[-1]
    if role == Role.JUNK and _plain(path[-1]) in ("ham", "good", "notspam", "nonspam", "notjunk"):
        return Role.GOOD
    # Lists/spam may hold spam, or good mail about spam.
    return role or (Role.IGNORE if any(usual) else Role.GOOD)
