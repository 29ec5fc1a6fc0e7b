"""How the big providers' IMAP servers differ, from the replies that their users have reported."""

from typing import NamedTuple


class Provider(NamedTuple):
    greeting: str
    # After the login. Before it, only the ways of logging in are shown.
    capabilities: str
    # Each folder's attributes, by its name.
    folders: dict[str, str]
    junk: str
    trash: str
    sent: str
    archive: str
    wrong_password: str
    # The replies to a FETCH and to a login while throttled. A BYE closes the connection.
    throttled: str
    throttled_login: str
    # The folder that shows the other folders' mail too.
    all_mail: str | None = None
    # Folders are labels: mail keeps one id, and stays in All Mail when it leaves the others.
    has_labels: bool = False
    needs_oauth: bool = False
    needs_id: bool = False
    has_uidnext: bool = True
    # HEADER.FIELDS comes from an index, in which encoded words are decoded.
    decodes_fields: bool = False
    # It shows only so many of a folder's newest messages, and handles so many in a command.
    window: int | None = None
    message_limit: int | None = None
    # COPYUID lists the new UIDs in another order than the old.
    shuffles_copyuid: bool = False


GMAIL = Provider(
    "Gimap ready for requests from 127.0.0.1",
    "UNSELECT IDLE NAMESPACE ID XLIST CHILDREN X-GM-EXT-1 UIDPLUS MOVE CONDSTORE SPECIAL-USE",
    {
        "[Gmail]": r"\HasChildren \Noselect",
        "[Gmail]/All Mail": r"\All",
        "[Gmail]/Drafts": r"\Drafts",
        "[Gmail]/Important": r"\Important",
        "[Gmail]/Sent Mail": r"\Sent",
        "[Gmail]/Spam": r"\Junk",
        "[Gmail]/Starred": r"\Flagged",
        "[Gmail]/Trash": r"\Trash",
    },
    *("[Gmail]/Spam", "[Gmail]/Trash", "[Gmail]/Sent Mail", "[Gmail]/All Mail"),
    wrong_password="NO [AUTHENTICATIONFAILED] Invalid credentials (Failure)",
    throttled="BYE [OVERQUOTA] Account exceeded command or bandwidth limits.",
    throttled_login="NO [ALERT] Account exceeded command or bandwidth limits. (Failure)",
    all_mail="[Gmail]/All Mail",
    has_labels=True,
)
MICROSOFT = Provider(
    "The Microsoft Exchange IMAP4 service is ready.",
    "UIDPLUS MOVE ID UNSELECT CHILDREN IDLE NAMESPACE LITERAL+",
    {
        "Archive": "",
        "Calendar": r"\HasChildren",
        "Calendar/Birthdays": "",
        "Contacts": "",
        "Conversation History": "",
        "Deleted Items": r"\Trash",
        "Drafts": r"\Drafts",
        "Journal": "",
        "Junk Email": r"\Junk",
        "Notes": "",
        "Outbox": "",
        "Sent Items": r"\Sent",
        "Sync Issues": r"\HasChildren",
        "Sync Issues/Conflicts": "",
        "Tasks": "",
    },
    *("Junk Email", "Deleted Items", "Sent Items", "Archive"),
    wrong_password="NO LOGIN failed.",
    throttled="BAD Request is throttled. Suggested Backoff Time: {milliseconds} milliseconds",
    throttled_login="NO User is authenticated but not connected.",
    needs_oauth=True,
)
YAHOO = Provider(
    "Welcome! IMAP Server up and ready to accept your request",
    "ID MOVE NAMESPACE XYMHIGHESTMODSEQ UIDPLUS LITERAL+ CHILDREN UNSELECT IDLE MESSAGELIMIT=1000",
    {
        "Archive": r"\Archive",
        "Bulk": r"\Junk",
        "Draft": r"\Drafts",
        "Sent": r"\Sent",
        "Trash": r"\Trash",
    },
    *("Bulk", "Trash", "Sent", "Archive"),
    wrong_password="NO [AUTHENTICATIONFAILED] LOGIN Invalid credentials",
    throttled="NO [UNAVAILABLE] UID FETCH Server error - Please try again later",
    throttled_login="NO [LIMIT] LOGIN Rate limit hit.",
    decodes_fields=True,
    window=10_000,
    message_limit=1000,
    shuffles_copyuid=True,
)
ICLOUD = Provider(
    "iCloud IMAP ready",
    "XAPPLEPUSHSERVICE CONDSTORE NAMESPACE UIDPLUS CHILDREN UNSELECT ID IDLE",
    {
        "Archive": "",
        "Deleted Messages": r"\Trash",
        "Drafts": "",
        "Junk": "",
        "Notes": "",
        "Sent Messages": r"\Sent",
    },
    *("Junk", "Deleted Messages", "Sent Messages", "Archive"),
    wrong_password="NO [AUTHENTICATIONFAILED] Authentication failed",
    throttled="NO [UNAVAILABLE] Service temporarily unavailable",
    throttled_login="NO [UNAVAILABLE] Service temporarily unavailable",
)
FASTMAIL = Provider(
    "IMAP4 ready",
    "LITERAL+ ID NAMESPACE UIDPLUS UNSELECT CHILDREN CONDSTORE MOVE SPECIAL-USE IDLE",
    {
        "Archive": r"\Archive",
        "Drafts": r"\Drafts",
        "Sent": r"\Sent",
        "Snoozed": r"\Snoozed",
        "Spam": r"\Junk",
        "Trash": r"\Trash",
    },
    *("Spam", "Trash", "Sent", "Archive"),
    wrong_password="NO Incorrect username, password or access token.",
    throttled="BYE Server is shutting down, try again later",
    throttled_login="NO Too many logins, try again later",
)
GMX = Provider(
    "IMAP server ready H migmx001",
    "CHILDREN ID IDLE LITERAL- MOVE NAMESPACE SPECIAL-USE UIDPLUS UNSELECT",
    {
        "Archiv": "",
        "Entwürfe": r"\Drafts",
        "Gelöscht": r"\Trash",
        "Gesendet": r"\Sent",
        "OUTBOX": "",
        "Spamverdacht": r"\Junk",
    },
    *("Spamverdacht", "Gelöscht", "Gesendet", "Archiv"),
    wrong_password="NO authentication failed",
    throttled="BYE timeout",
    throttled_login="NO [UNAVAILABLE] temporary failure",
)
NETEASE = Provider(
    "Coremail System IMap Server Ready(163com)",
    "XLIST SPECIAL-USE ID LITERAL+ UIDPLUS X-CM-EXT-1",
    {
        "草稿箱": r"\Drafts",
        "已发送": r"\Sent",
        "已删除": r"\Trash",
        "垃圾邮件": r"\Junk",
        "病毒文件夹": "",
        "广告邮件": "",
        "订阅邮件": "",
    },
    *("垃圾邮件", "已删除", "已发送", "订阅邮件"),
    wrong_password="NO LOGIN Login error or password error",
    throttled="BYE Autologout; idle for too long",
    throttled_login="NO LOGIN Login frequency limited",
    needs_id=True,
    has_uidnext=False,
)
PROTON = Provider(
    "Proton Mail Bridge 03.15.01 - gluon session ID 1",
    "ID IDLE MOVE UIDPLUS UNSELECT",
    {
        "All Mail": r"\All \Noinferiors",
        "Archive": r"\Archive \Noinferiors",
        "Drafts": r"\Drafts \Noinferiors",
        "Folders": r"\Noselect",
        "Labels": r"\Noselect",
        "Sent": r"\Sent \Noinferiors",
        "Spam": r"\Junk \Noinferiors",
        "Starred": r"\Flagged \Noinferiors",
        "Trash": r"\Trash \Noinferiors",
    },
    *("Spam", "Trash", "Sent", "Archive"),
    wrong_password="NO no such user",
    throttled="BYE",
    throttled_login="NO too many login attempts",
    all_mail="All Mail",
)
PROVIDERS = {
    "gmail": GMAIL,
    "microsoft": MICROSOFT,
    "yahoo": YAHOO,
    "icloud": ICLOUD,
    "fastmail": FASTMAIL,
    "gmx": GMX,
    "netease": NETEASE,
    "proton": PROTON,
}
