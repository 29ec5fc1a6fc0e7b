"""The default classifier's keys and scores on mail that we wrote.

Stored models depend on the keys, so a change to those needs a new format or a good reason. After a
deliberate change, run `python -m tests.engines.fused.test_pinned` to pin them again.
"""

import json
import zlib
from pathlib import Path

import pytest

from crmpy.engines import blank_images
from crmpy.engines.fused.view_table import VIEWS
from crmpy.mail.stores.mailboxes import read_mail
from crmpy.settings import Recipe
from tests.engines.fused.test_fused import opened
from tests.engines.fused.test_senders import PITCH, post, real_invoice, scam_invoice
from tests.support import ROOT

PINNED = Path(__file__).with_name("pinned.json")
SAMPLE = ROOT / "corpora" / "sample"
INTRICATE = b"""Received: from a.example ([192.0.2.1]) by mx.example.org;
 3 Mar 2026 10:02:09 +0000
From: =?utf-8?q?Caf=C3=A9?= <news@mail.wikipedia.org>
Reply-To: desk@other.example
To: ann@example.org
Date: 3 Mar 2026 10:02:00 +0000
Subject: =?iso-8859-1?q?Gr=FC=DFe?= and news
DKIM-Signature: v=1; d=wikipedia.org; s=a; b=AA
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html; charset=utf-8
Content-Transfer-Encoding: quoted-printable

<style>.x{display:none}</style><p class=3Dx>unseen words</p><p>Fr=D0=B5e =E6=97=A5=E6=9C=AC
<a href=3D"https://www.bbc.co.uk/a?b=3D1">the menu</a>
--b
Content-Type: text/plain; name="notes.txt"
Content-Disposition: attachment
Content-Transfer-Encoding: base64

bWludXRlcyBvZiB0aGUgbWVldGluZw==
--b--
"""


def sample(name):
    return [message for _, message in read_mail([str(SAMPLE / name)], print)]


def found():
    messages = {
        "ham": sample("new-ham.eml")[0],
        "spam": sample("new-spam.eml")[0],
        "post": post(b"Prize Desk", PITCH),
        "invoice": real_invoice(1),
        "scam": scam_invoice(1),
        "intricate": INTRICATE,
    }
    model = opened(Recipe(), blank_images(Recipe()))
    for name, spam in ("spam.mbox", True), ("ham.mbox", False):
        for message in sample(name):
            model.learn(message, spam)
    keys, features = {}, model.extractor
    for name, message in messages.items():
        features.extract(message, False)
        ends, held = list(features.ends), memoryview(features.keys.keys)
        sums = (zlib.crc32(held[ends[at] : ends[at + 1]]) for at in range(len(VIEWS)))
        keys[name] = " ".join(f"{it:08x}" for it in sums)
    return {
        "keys": keys,
        "scores": {name: round(model.score(it), 3) for name, it in messages.items()},
    }


def test_keys_and_scores_are_as_pinned():
    now, pinned = found(), json.loads(PINNED.read_text())
    assert now["keys"] == pinned["keys"]
    assert now["scores"] == pytest.approx(pinned["scores"], abs=0.01)


if __name__ == "__main__":
    PINNED.write_text(json.dumps(found(), indent=2) + "\n")
