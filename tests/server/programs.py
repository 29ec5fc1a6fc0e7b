"""Real mail servers with private settings. They look nothing up in DNS, and deliver locally."""

import os
import pwd
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.server.support import free_port, wait_for_port
from tests.support import ROOT, program, unavailable

# Without this, Dovecot looks its own name up.
DOVECOT_ENVIRONMENT = {**os.environ, "DOVECOT_HOSTDOMAIN": "mx.example.org"}
POSTFIX_SERVICES = """
pickup unix n - n 60 1 pickup
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
flush unix n - n 1000? 0 flush
proxymap unix - - n - - proxymap
error unix - - n - - error
retry unix - - n - - error
virtual unix - n n - - virtual
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""


def recipe(name, replacements=()):
    """A file from filters/, with the test's own ports and paths."""
    text = (ROOT / "filters" / name).read_text()
    for old, new in dict(replacements).items():
        assert old in text, f"{name} no longer holds {old}"
        text = text.replace(old, str(new))
    return text


def serve_arguments(text):
    """The options of the `crmpy serve` command in a recipe's opening comment."""
    return shlex.split(re.search(r"^#   crmpy serve (.*)", text, re.MULTILINE)[1])


def needs_root(name):
    if os.geteuid():
        unavailable(f"only root can start {name}")


def owned_by_nobody(folder):
    nobody = pwd.getpwnam("nobody")
    folder.mkdir()
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return nobody


def delivered(maildir):
    return [path.read_bytes() for path in sorted(Path(maildir).glob("new/*"))]


@contextmanager
def running(command, port, stop=signal.SIGTERM, **options):
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    process = subprocess.Popen(command, start_new_session=True, **quiet, **options)
    try:
        wait_for_port(port, process)
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, stop)
        process.wait()


def _settle(folder):
    """Postfix's programs wait for settings that are under two seconds old."""
    for name in "main.cf", "master.cf":
        os.utime(folder / name, (1e9, 1e9))


@contextmanager
def postfix(folder, master="smtp inet n - n - - smtpd", main="", script=""):
    """Gives the port that stands for 25. Mail for example.org goes to folder/mail/box.

    `script` edits the settings before the start.
    """
    postconf = program("postconf")
    needs_root("Postfix")
    port = free_port()
    nobody = owned_by_nobody(folder / "mail")
    (folder / "queue").mkdir()
    (folder / "main.cf").write_text(f"""
compatibility_level = 3.6
queue_directory = {folder}/queue
data_directory = {folder}/data
maillog_file = {folder}/log
maillog_file_prefixes = {folder}
myhostname = mx.example.org
mydestination =
mynetworks = 127.0.0.1/32
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
default_transport = error:no mail leaves the test
relay_transport = error:no mail leaves the test
alias_maps =
alias_database =
in_flow_delay = 0
virtual_mailbox_domains = example.org
virtual_mailbox_base = {folder}/mail
virtual_mailbox_maps = inline:{{ bob@example.org=box/, eve@example.org=box/ }}
virtual_mailbox_limit = 0
virtual_uid_maps = static:{nobody.pw_uid}
virtual_gid_maps = static:{nobody.pw_gid}
{main}
""")
    master, count = re.subn(r"(?m)^smtp +inet", f"127.0.0.1:{port} inet", master)
    assert count == 1
    (folder / "master.cf").write_text(master + POSTFIX_SERVICES)
    _settle(folder)
    subprocess.run([postconf, "-c", folder, "-F", "*/*/chroot=n"], check=True)
    if script:
        shell = ["sh", "-ec", script.replace("\npostfix reload", "")]
        subprocess.run(shell, check=True, env={**os.environ, "MAIL_CONFIG": str(folder)})
    _settle(folder)
    # The directories that `postfix check` would make, in a tenth of the time.
    queues = "active bounce corrupt defer deferred flush hold incoming maildrop private public"
    for path in [folder / "data", *(folder / "queue" / it for it in [*queues.split(), "trace"])]:
        path.mkdir()
        shutil.chown(path, "postfix")
    (folder / "queue" / "pid").mkdir()
    daemons = subprocess.check_output([postconf, "-hd", "daemon_directory"], text=True).strip()
    with running([f"{daemons}/master", "-d", "-c", folder], port):
        yield port


@contextmanager
def exim(folder, settings):
    """Gives its port. `settings` ends inside the ACLs. All mail goes to folder/mail/box."""
    binary = os.environ.get("CRMPY_EXIM") or program("exim4")
    needs_root("Exim")
    port = free_port()
    nobody = owned_by_nobody(folder / "mail")
    owned_by_nobody(folder / "spool")
    (folder / "exim.conf").write_text(f"""
exim_path = {binary}
exim_user = {nobody.pw_uid}
exim_group = {nobody.pw_gid}
keep_environment =
primary_hostname = mx.example.org
spool_directory = {folder}/spool
log_file_path = {folder}/spool/%slog
local_interfaces = 127.0.0.1.{port}
host_lookup =
rfc1413_hosts =
tls_advertise_hosts =
acl_smtp_rcpt = accept control = dkim_disable_verify
acl_smtp_data = acl_check_data
deliver_drop_privilege
{settings}
begin routers
everyone:
  driver = accept
  transport = box
begin transports
box:
  driver = appendfile
  directory = {folder}/mail/box
  maildir_format
  user = {nobody.pw_uid}
  group = {nobody.pw_gid}
""")
    with running([binary, "-C", folder / "exim.conf", "-bdf"], port):
        yield port


def _dovecot_common(folder, lmtp, imap):
    """The settings that 2.3 and 2.4 spell alike."""
    return f"""
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
hostname = mx.example.org
postmaster_address = postmaster@example.org
protocols = imap lmtp
listen = 127.0.0.1
ssl = no
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {imap}
  }}
}}
service anvil {{
  chroot =
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp}
  }}
}}
"""


@contextmanager
def dovecot(folder, settings=""):
    """Gives its LMTP and IMAP ports. Any user with the password "secret" has folder/mail/USER."""
    binary = program("dovecot")
    needs_root("Dovecot")
    lmtp, imap = free_port(), free_port()
    nobody = owned_by_nobody(folder / "mail")
    (folder / "dovecot.conf").write_text(f"""
mail_location = maildir:~/Maildir
passdb {{
  driver = static
  args = password=secret
}}
userdb {{
  driver = static
  args = uid={nobody.pw_uid} gid={nobody.pw_gid} home={folder}/mail/%u allow_all_users=yes
}}
{_dovecot_common(folder, lmtp, imap)}
{settings}
""")
    with running([binary, "-F", "-c", folder / "dovecot.conf"], lmtp, env=DOVECOT_ENVIRONMENT):
        yield lmtp, imap


@contextmanager
def dovecot_2_4(name, settings):
    """As `dovecot`, from scripts/unpack-dovecot. Gives its root folder and its two ports."""
    needs_root("Dovecot")
    root = Path(os.environ.get("CRMPY_DOVECOT_2_4") or unavailable("CRMPY_DOVECOT_2_4 is not set"))
    lmtp, imap = free_port(), free_port()
    folder = root / name.relative_to("/")
    (folder / "conf.d").mkdir(parents=True)
    nobody = owned_by_nobody(folder / "mail")
    (folder / "dovecot.conf").write_text(f"""
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_driver = maildir
mail_path = ~/Maildir
passdb static {{
  password = secret
}}
userdb static {{
  allow_all_users = yes
  fields {{
    uid = {nobody.pw_uid}
    gid = {nobody.pw_gid}
    home = {name}/mail/%{{user}}
  }}
}}
namespace inbox {{
  inbox = yes
}}
{_dovecot_common(name, lmtp, imap)}
{settings}
""")
    command = ["chroot", root, "/usr/sbin/dovecot", "-F", "-c", name / "dovecot.conf"]
    try:
        with running(command, lmtp, env=DOVECOT_ENVIRONMENT):
            yield root, lmtp, imap
    finally:
        shutil.rmtree(folder, ignore_errors=True)
