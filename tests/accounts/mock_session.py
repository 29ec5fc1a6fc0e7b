"""One connection to a mock server: as much of RFC 3501 as crmpy speaks."""

import re
import select
import socket
from base64 import b64decode
from datetime import UTC, datetime
from email.header import decode_header, make_header
from imaplib import Time2Internaldate

from imapclient import imap_utf7

_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|[^\s()\[]+\[[^\]]*\](?:<[\d.]+>)?|[^\s()]+')
_BODY = re.compile(r"BODY(\.PEEK)?\[([A-Z.]*)(?: \((.*)\))?\](?:<(\d+)\.(\d+)>)?")
_BEFORE_LOGIN = ("CAPABILITY", "LOGIN", "AUTHENTICATE", "ID", "NOOP", "LOGOUT")
_EXTENSIONS = {"IDLE", "MOVE", "NAMESPACE", "UNSELECT"}
_GMAIL_LABELS = {"INBOX": r"\Inbox", "[Gmail]/Sent Mail": r"\Sent", "[Gmail]/Drafts": r"\Draft"}


class _Refusal(Exception):
    pass


def _unquoted(word):
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word[0] == '"' else word


def _quoted(folder):
    return '"{}"'.format(imap_utf7.encode(folder).decode().replace("\\", "\\\\"))


def _in_set(numbers, last):
    spans = [span.replace("*", str(last)).split(":") for span in numbers.split(",")]
    singles = {int(span[0]) for span in spans if len(span) == 1}
    ranges = [sorted(map(int, span)) for span in spans if len(span) == 2]
    return lambda it: it in singles or any(low <= it <= high for low, high in ranges)


class MockSession:
    def __init__(self, server, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.server, self.provider, self.connection = server, server.provider, connection
        self.input, self.output = connection.makefile("rb"), []
        self.is_logged_in = self.has_sent_id = self.is_writable = False
        self.name = None

    @property
    def folder(self):
        if not self.name:
            raise _Refusal("BAD No mailbox is selected")
        return self.server.folders[self.name]

    def say(self, line):
        self.output += line if isinstance(line, bytes) else line.encode(), b"\r\n"

    def flush(self):
        self.connection.sendall(b"".join(self.output))
        self.output.clear()

    def run(self):
        self.say(f"* OK {self.provider.greeting}")
        self.flush()
        with self.input:
            while line := self.input.readline().decode().strip():
                tag, _, command = line.partition(" ")
                reply = self.answer(command)
                if reply != "DROP":
                    self.say(f"* {reply}" if reply.startswith("BYE") else f"{tag} {reply}")
                self.flush()
                if reply.startswith(("DROP", "BYE")) or command == "LOGOUT":
                    return

    def answer(self, command):
        name, *words = map(_unquoted, _WORD.findall(command.removeprefix("UID ")))
        name, self.by_uid = name.upper(), command.startswith("UID ")
        with self.server.lock:
            is_login = name in ("LOGIN", "AUTHENTICATE")
            if reply := self.server.trouble("LOGIN" if is_login else command):
                return reply
        is_lacking = name in _EXTENSIONS and name not in self.provider.capabilities.split()
        if is_lacking or not hasattr(self, f"do_{name.lower()}"):
            return f"BAD Unknown command {name}"
        if not (self.is_logged_in or name in _BEFORE_LOGIN):
            return "BAD Log in first"
        if name == "IDLE":
            return self.do_idle()
        try:
            with self.server.lock:
                return getattr(self, f"do_{name.lower()}")(*words) or f"OK {name} completed"
        except _Refusal as refusal:
            return str(refusal)

    def do_capability(self):
        more = self.provider.capabilities if self.is_logged_in else "AUTH=PLAIN AUTH=XOAUTH2"
        self.say(f"* CAPABILITY IMAP4rev1 {more}")

    def do_login(self, _, password):
        self.is_logged_in = password == self.server.password and not self.provider.needs_oauth
        return None if self.is_logged_in else self.provider.wrong_password

    def do_authenticate(self, mechanism):
        self.say("+ ")
        self.flush()
        secret = b64decode(self.input.readline()).decode()
        if mechanism == "PLAIN":
            return self.do_login(*secret.split("\0")[1:])
        self.is_logged_in = f"auth=Bearer {self.server.password}\1" in secret
        return None if self.is_logged_in else "NO AUTHENTICATE failed."

    def do_id(self, *_):
        self.has_sent_id = True
        self.say('* ID ("name" "mock")')

    def do_noop(self):
        pass

    def do_logout(self):
        self.say("* BYE Logging out")

    def do_namespace(self):
        self.say('* NAMESPACE (("" "/")) NIL NIL')

    def do_list(self, *_):
        for name, folder in self.server.folders.items():
            self.say(f'* LIST ({folder.attributes}) "/" {_quoted(name)}')

    def do_create(self, spelling):
        self.server.create(imap_utf7.decode(spelling.encode()))

    def do_subscribe(self, _):
        pass

    def _named(self, spelling):
        name = imap_utf7.decode(spelling.encode())
        if name not in self.server.folders or "Noselect" in self.server.folders[name].attributes:
            raise _Refusal("NO [NONEXISTENT] Unknown mailbox")
        return name

    def _numbers(self, name):
        folder, uids = self.server.folders[name], self.server.visible(name)
        numbers = {"MESSAGES": len(uids), "UIDVALIDITY": folder.uidvalidity}
        numbers["UNSEEN"] = sum(r"\Seen" not in folder.messages[uid].flags for uid in uids)
        if self.provider.has_uidnext:
            numbers["UIDNEXT"] = folder.uidnext
        if "CONDSTORE" in self.provider.capabilities:
            numbers["HIGHESTMODSEQ"] = folder.modseq
        return numbers

    def do_status(self, spelling, *items):
        numbers = self._numbers(name := self._named(spelling))
        known = " ".join(f"{item} {numbers[item]}" for item in items if item in numbers)
        self.say(f"* STATUS {_quoted(name)} ({known})")

    def do_select(self, spelling, writable=True):
        self.name = None
        if self.provider.needs_id and not self.has_sent_id:
            return "NO SELECT Unsafe Login. Please contact support for help"
        self.name, self.is_writable = self._named(spelling), writable
        numbers = self._numbers(self.name)
        self.say(f"* {numbers['MESSAGES']} EXISTS")
        self.say(r"* FLAGS (\Answered \Flagged \Draft \Deleted \Seen)")
        self.say(r"* OK [PERMANENTFLAGS (\Answered \Flagged \Draft \Deleted \Seen \*)] Ok")
        for item in numbers.keys() - {"MESSAGES", "UNSEEN"}:
            self.say(f"* OK [{item} {numbers[item]}] Ok")
        return f"OK [READ-{'WRITE' if writable else 'ONLY'}] Selected"

    def do_examine(self, spelling):
        return self.do_select(spelling, writable=False)

    def do_unselect(self):
        self.name = None

    def do_close(self):
        if self.is_writable:
            self.do_expunge()
        self.name = None

    def do_idle(self):
        modseq = self.folder.modseq
        self.say("+ idling")
        self.flush()
        while not select.select([self.connection], [], [], 0.02)[0]:
            if modseq != (modseq := self.folder.modseq):
                self.say(f"* {len(self.server.visible(self.name))} EXISTS")
                self.flush()
        self.input.readline()
        return "OK IDLE completed"

    def _chosen(self, numbers):
        """The sequence number, UID and message of each."""
        messages, uids = self.folder.messages, self.server.visible(self.name)
        wanted = _in_set(numbers, max(uids, default=0) if self.by_uid else len(uids))
        rows = [(number, uid, messages[uid]) for number, uid in enumerate(uids, 1)]
        rows = [row for row in rows if wanted(row[self.by_uid])]
        if len(rows) > (self.provider.message_limit or len(rows)):
            raise _Refusal("NO [LIMIT] Too many messages")
        return rows

    def _flags(self, uid, message):
        return message.flags | ({r"\Deleted"} if uid in self.folder.deleted else set())

    def do_search(self, *words):
        messages, uids, words = self.folder.messages, self.server.visible(self.name), iter(words)
        rows = [(number, uid, messages[uid]) for number, uid in enumerate(uids, 1)]
        tests = [self._criterion(word, words, uids) for word in words]
        found = [row[self.by_uid] for row in rows if all(test(*row) for test in tests)]
        # RFC 9738: only the newest are searched, and the reply says where it stopped.
        kept = found[-(self.provider.message_limit or 0) :]
        self.say(" ".join(["* SEARCH", *map(str, kept)]))
        return f"OK [MESSAGELIMIT {len(kept)} {kept[0]}] Partial" if kept != found else None

    def _criterion(self, word, words, uids):
        word = word.upper()
        if word == "NOT":
            test = self._criterion(next(words), words, uids)
            return lambda *row: not test(*row)
        if word == "OR":
            tests = [self._criterion(next(words), words, uids) for _ in range(2)]
            return lambda *row: any(test(*row) for test in tests)
        if word == "UID":
            wanted = _in_set(next(words), max(uids, default=0))
            return lambda _, uid, __: wanted(uid)
        if word == "ALL" or word[0] in "*0123456789":
            wanted = _in_set(word.replace("ALL", "1:*"), len(uids))
            return lambda number, *_: wanted(number)
        if word in ("SINCE", "BEFORE"):
            day = datetime.strptime(next(words), "%d-%b-%Y").replace(tzinfo=UTC).timestamp()
            return lambda _, __, it: (it.arrived >= day) == (word == "SINCE")
        if word == "HEADER":
            field = re.compile(f"(?im)^{next(words)}:.*{re.escape(next(words))}".encode())
            return lambda _, __, it: field.search(it.text.partition(b"\r\n\r\n")[0])
        name = word.removeprefix("UN")
        if name not in ("KEYWORD", "SEEN", "DELETED", "ANSWERED", "FLAGGED", "DRAFT"):
            raise _Refusal(f"BAD Unknown search key {word}")
        flag = next(words) if name == "KEYWORD" else "\\" + name.title()
        return lambda _, uid, it: (flag in self._flags(uid, it)) == (name == word)

    def do_fetch(self, numbers, *items):
        for number, uid, message in self._chosen(numbers):
            parts = (self._item(item.upper(), uid, message) for item in ("UID", *items))
            self.say(b"* %d FETCH (%b)" % (number, b" ".join(parts)))

    def _item(self, item, uid, message):
        if body := _BODY.fullmatch(item):
            return self._body(message, *body.groups())
        if item == "X-GM-LABELS" and self.provider.has_labels:
            names = [name for name, it in self.server.folders.items() if it.uid_of(message)]
            names = [_GMAIL_LABELS.get(it, it) for it in names if it != self.name]
            labels = " ".join(_quoted(it) for it in names if not it.startswith("[Gmail]"))
            return f"{item} ({labels})".encode()
        values = {
            "UID": uid,
            "FLAGS": f"({' '.join(sorted(self._flags(uid, message)))})",
            "INTERNALDATE": Time2Internaldate(datetime.fromtimestamp(message.arrived, UTC)),
            "RFC822.SIZE": len(message.text),
        } | ({"X-GM-MSGID": message.id} if self.provider.has_labels else {})
        if item not in values:
            raise _Refusal(f"BAD Unknown item {item}")
        return f"{item} {values[item]}".encode()

    def _body(self, message, peek, section, fields, start, size):
        header, gap, text = message.text.partition(b"\r\n\r\n")
        data = {"": message.text, "TEXT": text}.get(section, header + gap)
        if fields:
            wanted = fields.encode().split()
            lines = re.split(rb"\r\n(?![ \t])", header)
            lines = [it for it in lines if it.partition(b":")[0].upper() in wanted]
            data = b"".join(self._as_indexed(it) + b"\r\n" for it in [*lines, b""])
        if start:
            data = data[int(start) :][: int(size)]
        self.server.downloads[message] += not (section or start)
        if self.is_writable and not peek:
            self.server.set_flags(message, r"\Seen", *message.flags)
        name = f"BODY[{section}{f' ({fields})' if fields else ''}]{f'<{start}>' if start else ''}"
        return b"%b {%d}\r\n%b" % (name.encode(), len(data), data)

    def _as_indexed(self, field):
        if not (self.provider.decodes_fields and b"=?" in field):
            return field
        return str(make_header(decode_header(field.decode()))).encode()

    def _writable(self, numbers):
        if not self.is_writable:
            raise _Refusal("NO The mailbox is read-only")
        return self._chosen(numbers)

    def do_store(self, numbers, how, *flags):
        for _, uid, message in self._writable(numbers):
            old = self._flags(uid, message)
            new = {"+": old | {*flags}, "-": old - {*flags}}.get(how[0], {*flags})
            (self.folder.deleted.add if r"\Deleted" in new else self.folder.deleted.discard)(uid)
            self.server.set_flags(message, *new - {r"\Deleted"})

    def do_expunge(self, numbers="1:*"):
        for number, uid, message in reversed(self._writable(numbers)):
            if uid in self.folder.deleted:
                self.folder.discard(message)
                self.say(f"* {number} EXPUNGE")

    def _copyuid(self, rows, target, new):
        if self.provider.shuffles_copyuid:
            new = new[1:] + new[:1]
        old, validity = (uid for _, uid, _ in rows), self.server.folders[target].uidvalidity
        code = f"[COPYUID {validity} {','.join(map(str, old))} {','.join(map(str, new))}] "
        return f"OK {code if rows else ''}Done"

    def do_copy(self, numbers, spelling):
        rows, target = self._chosen(numbers), self._named(spelling)
        return self._copyuid(rows, target, [self.server.put(it, target) for _, _, it in rows])

    def do_move(self, numbers, spelling):
        rows, target = self._writable(numbers), self._named(spelling)
        new = [self.server.move(it, self.name, target) for _, _, it in rows]
        self.say(f"* {self._copyuid(rows, target, new)}")
        for number, _, _ in reversed(rows):
            self.say(f"* {number} EXPUNGE")
