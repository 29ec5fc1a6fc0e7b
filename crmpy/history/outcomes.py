"""What can become of a message, and where on its way it can be judged."""

from crmpy.verdict import GOOD, SPAM, UNSURE

# As long as Postfix keeps trying to deliver a message.
RETRY_SECONDS = 5 * 86_400
# The verdict of a message that was turned away before it could be judged.
UNJUDGED = "unjudged"
VERDICTS = (GOOD, UNSURE, SPAM, UNJUDGED)
# The reason in the verdict of a released message that comes by the filter again.
RELEASE_REASON = "released from the quarantine"

# These judge a message for one mailbox, often after another gateway has judged it for the site.
MAILBOX_GATEWAYS = ("spamd", "pipe", "watch")

JUDGED, DEFERRED, QUARANTINED = "judged", "deferred", "quarantined"
RELEASED, PARTLY_RELEASED = "released", "partly-released"
PURGED, PARTLY_PURGED = "purged", "partly-purged"

OUTCOMES = {
    "tagged": "The verdict was added, and the program that asked went on with the message.",
    JUDGED: "The verdict went back to the program that asked, which has the message.",
    "relayed": "The next hop took it.",
    "partly-relayed": "The next hop took it for some of its recipients only.",
    QUARANTINED: "It is held in the quarantine.",
    RELEASED: "It was held, and then delivered.",
    PARTLY_RELEASED: "It was delivered to some recipients, and is still held for the rest.",
    PURGED: "It was deleted from the quarantine, and never delivered.",
    PARTLY_PURGED: "It was delivered to some recipients, and deleted for the rest.",
    "rejected": "It was refused as spam.",
    "refused": "It was refused by the next hop, or for its size.",
    DEFERRED: "The sender was told to try again later.",
    "filed": "crmpy watch moved it to another folder.",
    "left": "crmpy watch left it in the inbox.",
}
