"""The mocks behave as their table says, so that tests against them can fail."""

import time
from imaplib import IMAP4

import pytest
from imapclient import IMAPClient

from tests.accounts import providers
from tests.accounts.mock_server import PASSWORD, clock, each_provider, mock_server  # noqa: F401

MESSAGE = b"From: =?utf-8?q?Zo=C3=AB?= <zoe@example.org>\r\nSubject: hello\r\n\r\ntext\r\n"


def connect(server, send_id=True):
    client = IMAPClient("127.0.0.1", server.port, ssl=False, timeout=60)
    (client.oauth2_login if server.provider.needs_oauth else client.login)("ann", PASSWORD)
    if send_id:
        client.id_({"name": "test"})
    return client


def test_mail_is_fetched_copied_and_throttled(each_provider):  # noqa: F811
    server, client = each_provider, connect(each_provider)
    message = server.deliver(MESSAGE)
    client.select_folder("INBOX")
    (uid,) = client.search(["UNSEEN", "UNDELETED"])
    parts = client.fetch([uid], ["BODY.PEEK[]", "BODY.PEEK[HEADER.FIELDS (FROM)]"])[uid]
    assert parts[b"BODY[]"] == MESSAGE
    assert (b"=?" in parts[b"BODY[HEADER.FIELDS (FROM)]"]) != server.provider.decodes_fields
    client.copy([uid], server.provider.junk)
    assert server.contents(server.provider.junk) == [message]
    server.throttle()
    with pytest.raises(IMAP4.error):
        client.fetch([uid], ["FLAGS"])
    with pytest.raises(IMAP4.error):
        connect(server)
    time.sleep(300)
    assert connect(server).select_folder(server.provider.junk)[b"EXISTS"] == 1


def test_netease_wants_an_id(mock_server):  # noqa: F811
    with pytest.raises(IMAP4.error, match="Unsafe Login"):
        connect(mock_server(providers.NETEASE), send_id=False).select_folder("INBOX")


def test_deleting_uncovers_older_mail_on_yahoo(mock_server):  # noqa: F811
    server = mock_server(providers.YAHOO._replace(window=2))
    *_, newest = [server.deliver(MESSAGE) for _ in range(3)]
    client = connect(server)
    client.select_folder("INBOX")
    assert client.search() == [2, 3]
    server.delete(newest)
    assert client.search() == [1, 2]
