"""The fleet's keys on the server. Each change is one script, so it happens whole or not at all."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from crmpy.database.batch import Batch
from crmpy.errors import SettingsError, UnavailableError
from crmpy.fleet.entries import FORMAT, EntryId, Position, broken_stream, encode, new_token
from crmpy.fleet.options import FleetOptions

# isort: split
from valkey.exceptions import AuthenticationError, ValkeyError

# The server remembers this many entries' tokens, so that sending one again is harmless.
TOKENS_KEPT = 20_000
# Time enough to pack and upload a full ledger.
LEASE_SECONDS = 120
# The server serves nobody else while it stores one.
CHUNK_BYTES = 1 << 20
# Entries read at once: at most 32 MiB, like a batch.
_PAGE = 8

_KEYS = ("fleet", "stream", "tokens", "checkpoint", "lease")
_PREAMBLE = """
local fleet, stream, tokens, checkpoint, lease, upload = unpack(KEYS)
local given = cjson.decode(ARGV[1])
local function field(name) return redis.call('HGET', fleet, name) end
local founded = field('epoch') and redis.call('EXISTS', stream) == 1
"""
# XADD comes first, because a server that is out of memory refuses only a script's first write.
_APPEND = f"""{_PREAMBLE}
if not founded or field('epoch') ~= given.epoch then return false end
local number = field('last') + 1
if redis.call('ZSCORE', tokens, given.token) then return false end
if given.once_numbered and given.once_numbered <= number - {TOKENS_KEPT} then return false end
local written = field('written') + #ARGV[2]
redis.call('XADD', stream, number .. '-' .. given.token, 'lessons', ARGV[2], 'written', written)
redis.call('HSET', fleet, 'last', number, 'written', written)
redis.call('ZADD', tokens, number, given.token)
redis.call('ZREMRANGEBYSCORE', tokens, 0, number - {TOKENS_KEPT})
if given.forgets then
    redis.call('HSETNX', fleet, 'first_forget_time', redis.call('TIME')[1])
    redis.call('HSET', fleet, 'last_forget', number)
end
return number
"""
_COMMIT = f"""{_PREAMBLE}
if redis.call('LLEN', upload) ~= given.chunks then return false end
if (founded and field('epoch') .. '/' .. field('edition') or '') ~= given.replaces then
    return false
end
if given.founding then
    redis.call('DEL', fleet, stream, tokens)
    redis.call('XADD', stream, given.entry, 'lessons', ARGV[2], 'written', 0)
    redis.call('HSET', fleet, 'last', 1, 'written', 0, 'parent', given.parent)
end
local entry = redis.call('XRANGE', stream, given.entry, given.entry)[1]
if not entry then return false end
redis.call('RENAME', upload, checkpoint)
redis.call('PERSIST', checkpoint)
redis.call('HSET', fleet, 'epoch', given.epoch, 'edition', given.edition, 'terms', given.terms,
    'format', {FORMAT}, 'upload', upload, 'covered', given.number, 'covered_bytes', entry[2][4])
redis.call('XTRIM', stream, 'MINID', given.entry)
if tonumber(field('last_forget') or 0) < given.number then
    redis.call('HDEL', fleet, 'first_forget_time')
end
redis.call('DEL', lease)
return 1
"""


class FleetHead(NamedTuple):
    format: int
    epoch: int
    edition: int
    last: int
    # Where the founder stood in the epoch before, if it was in one.
    parent: Position | None
    # The settings that every host must learn under.
    terms: dict[str, Any]
    has_checkpoint: bool
    # What has come since the checkpoint.
    entries: int
    size: int
    seconds_since_forget: int | None

    def continues(self, position: Position) -> bool:
        """Whether a host at that position has the model that the entries are for."""
        return (position.epoch, position.edition) == (self.epoch, self.edition)


class Stream:
    def __init__(self, options: FleetOptions) -> None:
        self._options = options
        self._keys = {key: f"{{{options.name}}}:{key}" for key in _KEYS}
        self._client: Any = None

    @contextmanager
    def _server(self) -> Iterator[Any]:
        try:
            if self._client is None:
                self._client = self._options.connect()
            yield self._client
        except AuthenticationError as error:
            self.close()
            raise SettingsError(f"{self._options.server}: the login was refused: {error}") from None
        except ValkeyError as error:
            self.close()
            raise UnavailableError(f"{self._options.server}: {error}") from None

    def close(self) -> None:
        """The next call looks for the primary anew."""
        if self._client is not None:
            self._client.close()
            self._client = None

    def _run(self, script: str, payload: bytes, *more_keys: str, **given: object) -> Any:
        keys = [*self._keys.values(), *more_keys]
        with self._server() as server:
            return server.eval(script, len(keys), *keys, json.dumps(given), payload)

    def head(self) -> FleetHead | None:
        """None if no host has founded the fleet, or the server has lost it."""
        with self._server() as server, server.pipeline() as atomic:
            atomic.hgetall(self._keys["fleet"]).time()
            atomic.exists(self._keys["stream"]).exists(self._keys["checkpoint"])
            found, (now, _), has_stream, has_checkpoint = atomic.execute()
        if not (found and has_stream):
            return None
        try:
            if (version := int(found[b"format"])) > FORMAT:
                server = self._options.server
                raise SettingsError(f"{server}: the fleet's format {version} needs a newer crmpy")
            forgot = found.get(b"first_forget_time")
            return FleetHead(
                format=version,
                epoch=int(found[b"epoch"]),
                edition=int(found[b"edition"]),
                last=int(found[b"last"]),
                parent=Position.parse(found[b"parent"].decode()),
                terms=dict(json.loads(found[b"terms"])),
                has_checkpoint=bool(has_checkpoint),
                entries=int(found[b"last"]) - int(found[b"covered"]),
                size=int(found[b"written"]) - int(found[b"covered_bytes"]),
                seconds_since_forget=now - int(forgot) if forgot else None,
            )
        except (KeyError, ValueError, TypeError):
            raise broken_stream("its head record is damaged") from None

    def read(self, start: EntryId, count: int = _PAGE) -> list[tuple[EntryId, bytes]]:
        """That entry and the next few, or nothing if that entry is not in the stream."""
        with self._server() as server:
            page = server.xrange(self._keys["stream"], str(start), count=count)
        entries = [(EntryId.parse(id.decode()), parts.get(b"lessons", b"")) for id, parts in page]
        return entries if entries and entries[0][0] == start else []

    def wait(self, after: EntryId | None, seconds: int) -> bool:
        """Whether a later entry came in that time."""
        with self._server() as server:
            wanted = {self._keys["stream"]: str(after or 0)}
            return bool(server.xread(wanted, count=1, block=1000 * seconds))

    def append(
        self, epoch: int, payload: bytes, forgets: bool = False, once: EntryId | None = None
    ) -> EntryId | None:
        """Add an entry, unless the epoch is over or the server has the one that it `once` was."""
        token = once.token if once else new_token()
        number = self._run(
            _APPEND,
            payload,
            epoch=str(epoch),
            token=str(token),
            forgets=forgets,
            once_numbered=once.number if once else False,
        )
        return EntryId(number, token) if number else None

    def take_lease(self) -> bool:
        """Whether this host is the one to make the next checkpoint. It only saves work."""
        with self._server() as server:
            return bool(server.set(self._keys["lease"], 1, nx=True, ex=LEASE_SECONDS))

    def upload(
        self,
        archive: IO[bytes],
        position: Position,
        terms: dict[str, Any],
        replaces: FleetHead | None,
        parent: Position | None = None,
    ) -> bool:
        """Make this the checkpoint and drop the entries before it, unless another host was first.

        A position in a new epoch founds the fleet.
        """
        key, chunks = f"{self._keys['checkpoint']}:{new_token()}", 0
        with self._server() as server:
            try:
                while chunk := archive.read(CHUNK_BYTES):
                    server.pipeline().rpush(key, chunk).expire(key, LEASE_SECONDS).execute()
                    chunks += 1
                committed = self._run(
                    _COMMIT,
                    encode(None, Batch()),
                    key,
                    chunks=chunks,
                    replaces=f"{replaces.epoch}/{replaces.edition}" if replaces else "",
                    founding=not replaces or replaces.epoch != position.epoch,
                    parent=str(parent or ""),
                    epoch=str(position.epoch),
                    edition=str(position.edition),
                    entry=str(position.entry),
                    number=position.entry.number,
                    terms=json.dumps(terms),
                )
            finally:
                server.delete(key)
        return bool(committed)

    def download(self, archive: IO[bytes]) -> bool:
        """Write out the checkpoint. False if it was replaced meanwhile."""
        uploads, index = set(), 0
        with self._server() as server:
            while True:
                atomic = server.pipeline().hget(self._keys["fleet"], "upload")
                upload, chunk = atomic.lindex(self._keys["checkpoint"], index).execute()
                uploads.add(upload)
                if chunk is None or len(uploads) > 1:
                    return index > 0 and len(uploads) == 1
                archive.write(chunk)
                index += 1
