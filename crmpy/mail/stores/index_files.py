"""Telling mail from the other files that lie beside it."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE

from crmpy.errors import InputError
from crmpy.mail.stores.skips import NotMail


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_INDEX_NAMES = _words(
    """maildirsize maildirfolder subscriptions table_of_contents folders.db mailboxes.db
    cyrus.index cyrus.cache cyrus.header cyrus.squat cyrus.annotations cyrus.expunge
    thumbs.db desktop.ini filterlog.html junklog.html .mh_sequences .xmhcache .overview
    .uidvalidity .isyncuidmap.db .ds_store"""
)
_INDEX_PREFIXES = ("dovecot-", "dovecot.", "courierimap", "courierpop3", ".mbsyncstate", "._")
# Thunderbird's, Apple Mail's, Evolution's, KMail's and Eudora's.
_INDEX_SUFFIXES = _words(
    """.msf .dat .mab .wdseml .mozeml .plist .emlxpart .cmeta .ev-summary .ev-summary-meta
    .ibex.index .ibex.index.data .index .index.ids .index.sorted .toc .lock"""
)
_DOCUMENT_SUFFIXES = _words(
    """.html .htm .xml .json .jsonl .csv .tsv .md .ics .vcf .svg .css .js .py .sh .pl .log .ini
    .conf .cf .toml .yml .yaml .sieve .rtf"""
)
_DOCUMENTS = {
    b"// <!-- <mdb:mork": "a mail store's index, not mail",
    b"%PDF-": "a PDF file, not mail",
    b"{\\rtf": "an RTF file, not mail",
    b"BEGIN:V": "a calendar or an address card, not mail",
    b"PK\x03\x04": "a zip archive; unpack it first",
    BOM_UTF16_LE: "saved as UTF-16; save the raw message, or use UTF-8",
    BOM_UTF16_BE: "saved as UTF-16; save the raw message, or use UTF-8",
}
_UNREADABLE_STORES = {
    b"!BDN": "an Outlook PST or OST file; convert it to mbox, for example with readpst",
    b"\xcf\xad\x12\xfe": "an Outlook Express DBX file; convert it to mbox",
    b"*mbx*\r\n": "a UW IMAP mbx file; convert it to mbox with mailutil",
    b"BABYL OPTIONS:": "an Rmail Babyl file; convert it to mbox with unrmail",
}
_OFFICE = b"\xd0\xcf\x11\xe0"
_CONTROLS = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])
# One byte in ten of compressed or encrypted data is a control character, and hardly any of text.
_CONTROLS_IN_TEXT = 0.03


def is_index_file(name: str) -> bool:
    """Whether some mail store keeps a file of its own under this name."""
    name = name.lower()
    return (
        name in _INDEX_NAMES or name.startswith(_INDEX_PREFIXES) or name.endswith(_INDEX_SUFFIXES)
    )


def require_text(start: bytes, name: str) -> None:
    """For a file with no mail header at its top: raise, unless it may be a message all the same."""
    for signature, why in _UNREADABLE_STORES.items():
        if start.startswith(signature):
            raise InputError(why)
    if start.startswith(_OFFICE) and name.lower().endswith(".msg"):
        raise InputError("an Outlook MSG file; save the message as .eml")
    if is_index_file(name):
        raise NotMail("a mail store's index, not mail")
    for signature, why in _DOCUMENTS.items():
        if start.startswith(signature):
            raise NotMail(why)
    if start.startswith(b"ustar", 257):
        raise NotMail("a tar archive; unpack it first")
    head = start[:1024]
    controls = len(head) - len(head.translate(None, _CONTROLS))
    if b"\0" in head or controls > max(1, _CONTROLS_IN_TEXT * len(head)):
        raise NotMail("binary data, not mail")
    if not start.strip():
        raise NotMail("empty")
    if name.lower().endswith(_DOCUMENT_SUFFIXES):
        raise NotMail("a document, not mail")
