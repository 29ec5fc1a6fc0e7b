"""What we read of an IMAP server's replies, from a grammar."""

from contextlib import suppress
from imaplib import IMAP4

from crmpy.accounts import imap_replies
from crmpy.accounts.account import from_modified_utf7
from crmpy.accounts.fingerprint import recognise
from crmpy.accounts.imap import marks_of
from crmpy.accounts.imap_client import usual_answers
from crmpy.accounts.layouts import is_view, says_good
from crmpy.accounts.roles import ListedFolder, Role, assign_roles, role_of_label
from crmpy.errors import SettingsError
from tests.mail.grammars import encoded, header, many, run_of

_REFUSAL = [
    *"'\"[] §", "b'", "[AUTH", "FAILED]", "[UNAVAILABLE]", "Backoff Time: ", "wait ", "9" * 12,
    "٣", " milliseconds", " \u017fec", " m\u0131n", " hour", " => ", "throttl",
    "socket error", "\udcff",
]  # fmt: skip
_NAME = [
    *"//.&-,+ §", "INBOX", "Junk", "Old spam", "[Gmail]", "[Imap]/", "&AOk-", "&2AA-", "&AAA", "ß",
    "ﷺ", "\u0301", "\u0323", "\udcff", "not", "Trash", "Notes",
]  # fmt: skip
_FLAGS = ["\\Seen ", "\\", "$Junk ", "NonJunk ", "$label§ ", " ", "\udcff"]
_ITEMS = [
    "UID 1§ ", "UID 7 ", "RFC822.SIZE 5 ", "X-GM-MSGID ", "9" * 19, "FLAGS (", ") ", "a", "\\Seen ",
    'INTERNALDATE " 7-Jul-1996 02:44:25 -0730" ', 'INTERNALDATE "31-Feb-0000 25:00:00 +9999" ',
    'INTERNALDATE "01-Jan-0001 00:00:00 +2359" ', 'INTERNALDATE "31-Dec-9999 23:59:59 -2359" ',
]  # fmt: skip


def replies(draw):
    """A refusal, a list of folders, flags, FETCH replies and a header, parted by NULs."""
    names = [run_of(draw, _NAME, draw.choice([20, 20, 300, 30_000])) for _ in range(3)]
    folders = "".join(many(draw, name + "\n", 50_000) for name in names)
    fetched = many(draw, f"§ (UID 1§ {run_of(draw, _ITEMS, 30_000)}".rstrip() + ")\n", 200_000)
    texts = run_of(draw, _REFUSAL, 90_000), folders, run_of(draw, _FLAGS, 90_000), fetched
    return encoded("\0".join([*texts, ""])) + (header(draw) if draw.random() < 0.3 else b"")


def read_replies(data):
    refusal, listing, flags, fetched, head = data.split(b"\0", 4)
    for error in IMAP4.error(refusal), IMAP4.abort(refusal.decode(errors="replace")):
        reply = imap_replies.reply_in(error)
        assert 0 <= imap_replies.seconds_to_wait(reply) <= 86_400
        imap_replies.login_may_pass(reply)
        imap_replies.is_worth_a_retry(reply, True)
    names = [from_modified_utf7(it) for it in listing.decode(errors="replace").split("\n")]
    chosen = {Role.JUNK: names[:1]}
    with suppress(SettingsError):
        assign_roles([ListedFolder(it, tuple(it.split("/")), set()) for it in names], chosen)
    for name in names[-3:]:
        role_of_label(name, chosen)
        says_good(name)
        is_view(name)
    marks_of({b"FLAGS": flags.split()})
    for parts in (usual_answers(fetched.splitlines()) or {}).values():
        marks_of(parts)
    assert usual_answers([(fetched, head), b")"]) is None
    recognise(head)
