"""The Postfix recipes on a site that has OpenDKIM, rspamd and users who log in, all real."""

import base64
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.server import programs
from tests.server.mail import HAM, SPAM, configure, made_up
from tests.server.programs import delivered, running, serve_arguments
from tests.server.support import Client, free_port, verdict_of, wait_until
from tests.server.test_recipes import POSTFIX_RECIPES, postfix_recipe, stored
from tests.support import ROOT, program

STRANGER = "127.0.0.7"
LOG_IN = b"AUTH PLAIN " + base64.b64encode(b"\0bob@example.org\0secret")
# No rules, no modules, no maps, and a name server that is not there.
RSPAMD = """
options {{
  filters = ""; pidfile = "{folder}/pid"; tempdir = "{folder}"; hs_cache_dir = "{folder}";
  disable_hyperscan = true; disable_monitoring = true;
  url_tld = "{folder}/tlds";
  dns {{ nameserver = ["127.0.0.1:{nowhere}"]; }}
}}
logging {{ type = "file"; filename = "{folder}/rspamd.log"; }}
lang_detection {{ languages = "{folder}"; }}
actions {{ reject = 100; add_header = -1; }}
worker "rspamd_proxy" {{
  bind_socket = "127.0.0.1:{port}"; count = 1; milter = true; spam_header = "X-Rspamd-Saw";
  upstream "local" {{ default = true; self_scan = true; }}
}}
"""


@pytest.fixture(scope="module")
def site():
    """main.cf's lines for the three neighbours. OpenDKIM looks keys up in an empty file."""
    opendkim, rspamd, openssl = map(program, ("opendkim", "rspamd", "openssl"))
    signer, scanner, auth = free_port(), free_port(), free_port()
    with tempfile.TemporaryDirectory(prefix="crmpy-test-") as name:
        (folder := Path(name)).chmod(0o755)
        subprocess.run([openssl, "genrsa", "-out", folder / "key", "1024"], check=True)
        (folder / "tlds").write_text("com\norg\n")
        (folder / "keys").write_text("")
        (folder / "dkim.conf").write_text(
            f"Socket inet:{signer}@127.0.0.1\nDomain example.com,offers.example\nSelector s\n"
            f"KeyFile {folder}/key\nRequireSafeKeys no\nAlwaysAddARHeader yes\n"
            f"TestPublicKeys {folder}/keys\nNameservers 127.0.0.1\n"
        )
        settings = RSPAMD.format(folder=folder, port=scanner, nowhere=free_port())
        (folder / "rspamd.conf").write_text(settings)
        places = [f"--var={it}={folder}" for it in ("DBDIR", "RUNDIR", "LOGDIR", "LOCAL_CONFDIR")]
        scan = [rspamd, "--no-fork", "--insecure", *places, "-c", folder / "rspamd.conf"]
        sasl = f"service auth {{\ninet_listener {{\nport = {auth}\n}}\n}}"
        with (
            running([opendkim, "-f", "-x", folder / "dkim.conf"], signer, signal.SIGKILL),
            running(scan, scanner, signal.SIGKILL),
            programs.dovecot(folder, sasl + "\ndisable_plaintext_auth = no"),
        ):
            yield f"""
smtpd_milters = inet:127.0.0.1:{signer}, inet:127.0.0.1:{scanner}
non_smtpd_milters = $smtpd_milters
smtpd_sasl_auth_enable = yes
smtpd_sasl_type = dovecot
smtpd_sasl_path = inet:127.0.0.1:{auth}
"""


def copy_of(message, maildir):
    ending = stored(message).partition(b"\n\n")[2]
    (copy,) = wait_until(lambda: [it for it in delivered(maildir) if it.endswith(ending)])
    return copy


@pytest.mark.parametrize("name", POSTFIX_RECIPES)
def test_the_neighbours_work_on_and_a_logged_in_users_mail_goes(name, site, serve, db, open_folder):
    text, settings = postfix_recipe(name)
    box, kept = open_folder / "mail" / "box", open_folder / "kept"
    configure(db, "spam_headers = true")
    serve(*serve_arguments(text), "--quarantine", kept, "--subject-tag", "[S]", db=db)
    from_outside = made_up(False, 1001)
    # What a sender might write to pass for a user.
    posing = b"Received: from a by mx.example.org (Postfix) with ESMTPSA id 1\r\n"
    with programs.postfix(open_folder, main=site, **settings) as port:
        with Client(port) as own_host, Client(port, source=STRANGER) as client:
            assert own_host.send(HAM).startswith(b"250")
            assert client.send(b"X-Spam-Flag: YES\r\n" + from_outside).startswith(b"250")
            assert client.send(posing + made_up(True, 1001), b"<> AUTH=bob").startswith(b"250")
            assert client.say(LOG_IN).startswith(b"235")
            assert client.send(SPAM).startswith(b"250")
        copies = [copy_of(it, box) for it in (HAM, from_outside, SPAM)]
        assert len(wait_until(lambda: delivered(kept))) == 1
    assert [verdict_of(it) for it in copies] == ["good", "good", "spam"]
    assert [it.count(b"X-Rspamd-Saw:") for it in copies] == [1, 1, 1]
    assert [it.count(b"DKIM-Signature:") for it in copies[:2]] == [1, 0]
    assert b"Authentication-Results: mx.example.org; dkim=none" in copies[1]
    assert b"X-Spam-Status: No" in copies[1]
    assert not any(b"[S]" in it or b"X-Spam-Flag" in it for it in copies)
    assert len(delivered(box)) == 3


def test_an_option_holds_a_logged_in_users_spam_too(site, serve, open_folder):
    text, settings = postfix_recipe("milter.sh")
    serve(*serve_arguments(text), "--reject-below", 0, "--include-authenticated")
    # Running the recipe again adds nothing, and mail from sendmail(1) keeps its own milters.
    with programs.postfix(open_folder, main=site, script=settings["script"] * 2) as port:
        assert (open_folder / "main.cf").read_text().count("default_action=tempfail") == 1
        assert "$smtpd_milters" not in (open_folder / "main.cf").read_text()
        with Client(port) as client:
            assert client.say(LOG_IN).startswith(b"235")
            assert client.send(SPAM).startswith(b"550")


def test_no_recipe_takes_a_neighbours_port():
    """Those of rspamd, OpenDKIM, OpenDMARC, amavis and Postgrey. rspamd's clients keep its port."""
    files = [it for it in (ROOT / "filters").rglob("*") if it.parent.name != "rspamd-clients"]
    text = "".join(it.read_text() for it in files if it.is_file() and it.suffix != ".md")
    taken = "11332 11333 11334 8891 12301 8893 10023 10024 10025 10026"
    assert [port for port in taken.split() if port in text] == []
