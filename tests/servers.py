"""Private Dovecot and Redis servers on loopback."""

import grp
import os
import pwd
import subprocess

from valkey import Valkey

from tests.server.support import free_port, wait_for_port, wait_until
from tests.support import program

PASSWORD = 'open "sesame"'


def make_certificate(folder):
    """Self-signed, for 127.0.0.1 and not for localhost."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = [program("openssl"), "req", "-x509", "-nodes", "-days", "2", "-subj", "/CN=test"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


class Server:
    def __init__(self, command, port, log):
        self.command, self.port, self.log = command, port, log
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)
        wait_for_port(self.port, self.process)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Dovecot(Server):
    """Any user may log in with PASSWORD. `folder` must be open to other accounts."""

    def __init__(self, folder, extra=""):
        dovecot = program("dovecot")
        self.folder, self.tls_port, port = folder, free_port(), free_port()
        self.certificate, key = make_certificate(folder)
        self.owner = pwd.getpwuid(os.getuid() or pwd.getpwnam("nobody").pw_uid)
        (folder / "mail").mkdir()
        os.chown(folder / "mail", self.owner.pw_uid, self.owner.pw_gid)
        (folder / "passwords").write_text("zoë:{PLAIN}pässwörd\n")
        rootless = f"""
            default_internal_user = {self.owner.pw_name}
            default_login_user = {self.owner.pw_name}
            default_internal_group = {grp.getgrgid(self.owner.pw_gid).gr_name}"""
        self.configuration = folder / "dovecot.conf"
        self.configuration.write_text(f"""
            {rootless if os.getuid() else ""}
            base_dir = {folder}/run
            state_dir = {folder}/state
            log_path = {folder}/log
            protocols = imap
            listen = 127.0.0.1
            ssl_cert = <{self.certificate}
            ssl_key = <{key}
            auth_mechanisms = plain xoauth2
            auth_failure_delay = 0
            auth_username_chars =
            first_valid_uid = 1
            mail_fsync = never
            mail_location = maildir:~/Maildir
            mailbox_idle_check_interval = 1s
            passdb {{
              driver = passwd-file
              args = {folder}/passwords
            }}
            passdb {{
              driver = static
              args = password={{PLAIN.hex}}{PASSWORD.encode().hex()}
            }}
            userdb {{
              driver = static
              args = uid={self.owner.pw_uid} gid={self.owner.pw_gid} home={folder}/mail/%n
            }}
            namespace inbox {{
              inbox = yes
              mailbox Nasty {{
                special_use = \\Junk
              }}
            }}
            service anvil {{
              chroot =
              unix_listener anvil-auth-penalty {{
                mode = 0
              }}
            }}
            service imap-login {{
              chroot =
              inet_listener imap {{
                port = {port}
              }}
              inet_listener imaps {{
                port = {self.tls_port}
              }}
            }}
            {extra}
        """)
        super().__init__([dovecot, "-F", "-c", self.configuration], port, folder / "log")

    def admin(self, *arguments):
        command = [program("doveadm"), "-c", self.configuration, *arguments]
        subprocess.run(command, check=True, capture_output=True)


class Redis(Server):
    """It saves only when told to, so a test decides what a restart loses."""

    def __init__(self, folder, *lines, sentinel=False, tls=None):
        server, port = program("redis-server"), free_port()
        folder.mkdir()
        lines = ["bind 127.0.0.1", f"dir {folder}", *lines]
        self.link = {"password": None}
        if tls:
            certificate, key = tls
            lines += [f"tls-cert-file {certificate}", f"tls-key-file {key}", "tls-replication yes"]
            lines += [f"tls-ca-cert-file {certificate}", "port 0", f"tls-port {port}"]
            self.link |= {"ssl": True, "ssl_ca_certs": str(certificate)}
            self.link |= {"ssl_certfile": str(certificate), "ssl_keyfile": str(key)}
        else:
            lines.append(f"port {port}")
        if not sentinel:
            lines += ['save ""', "repl-diskless-sync-delay 0"]
        for line in lines:
            if line.startswith("requirepass "):
                self.link["password"] = line.split()[1]
        (folder / "redis.conf").write_text("\n".join(lines) + "\n")
        command = [server, folder / "redis.conf", *["--sentinel"] * sentinel]
        super().__init__(command, port, folder / "log")
        self.url = f"valkey://127.0.0.1:{port}"

    def ask(self, *command):
        with Valkey("127.0.0.1", self.port, **self.link) as client:
            return client.execute_command(*command)

    def restart(self):
        self.kill()
        self.start()
        wait_until(lambda: not self.ask("INFO")["loading"])
