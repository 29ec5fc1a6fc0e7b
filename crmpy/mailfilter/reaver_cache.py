"""The mail that a CRM114 user has trained, as mailreaver keeps it."""

import os
from collections.abc import Iterator

from crmpy.mailfilter import mailfilter_cf


def trained_mail(directory: str) -> Iterator[tuple[bytes, bool]]:
    """known_good and known_spam, oldest first. A message filed under both is left out."""
    cache = "reaver_cache"
    if os.path.exists(path := os.path.join(directory, mailfilter_cf.FILE_NAME)):
        cache = mailfilter_cf.MailfilterConfig(path).text("text_cache") or cache
    folders = {
        spam: os.path.join(directory, cache, "known_spam" if spam else "known_good")
        for spam in (False, True)
    }
    good, spam = (
        set(os.listdir(folder)) if os.path.isdir(folder) else set() for folder in folders.values()
    )
    # A name begins with the time at which its message arrived.
    for name in sorted(good ^ spam, key=lambda name: name.removeprefix("sfid-")):
        path = os.path.join(folders[name in spam], name)
        if os.path.isfile(path) and os.path.getsize(path):
            with open(path, "rb") as file:
                yield file.read(), name in spam
