"""The guard of one delivery: on a hang or a crash, a signal handler passes the message on.

A fork, as in `isolation`, would add a seventh to a delivery's time. The handler is compiled,
because Python's own handlers cannot run while compiled code hangs, or after it has crashed.
"""

import cython
from cython.cimports.crmpy.native import const_u8p, index, u8p, u64
from cython.cimports.libc.signal import SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGSEGV
from cython.cimports.posix.signal import (
    SA_ONSTACK,
    sigaction,
    sigaction_t,
    sigaltstack,
    sigfillset,
    stack_t,
)
from cython.cimports.posix.unistd import _exit, getpid, read, write

EX_TEMPFAIL = cython.declare(index, 75)
ROOM = cython.declare(index, 1 << 16)

# The handler's own stack, since an overflow may be the crash, and after that its buffer.
_memory = cython.declare(bytearray, bytearray(2 * ROOM))
_scratch = cython.declare(u8p, _memory)
_kept: list[object] = []
_header = cython.declare(const_u8p)
_header_size = cython.declare(index)
_body = cython.declare(const_u8p)
_body_size = cython.declare(index)
_checksum = cython.declare(u64)
_has_more = cython.declare(cython.bint)
_exit_code = cython.declare(index)
_process = cython.declare(index)


def arm(header: bytes, message: bytes, start: index, has_more: bool, exit_code: int) -> None:
    """On SIGALRM or a crash, write `header` and `message[start:]`, and exit with this code.

    With `has_more`, the rest of standard input follows them.
    """
    global _header, _header_size, _body, _body_size, _checksum, _has_more, _exit_code, _process
    _process = getpid()
    _kept[:] = header, message
    text: const_u8p = message
    _header, _header_size = header, len(header)
    _body, _body_size = text + start, len(message) - start
    _checksum, _has_more, _exit_code = _sum(), has_more, exit_code
    stack = cython.declare(stack_t)
    stack.ss_sp, stack.ss_size, stack.ss_flags = _scratch, ROOM, 0
    sigaltstack(cython.address(stack), cython.NULL)
    action = cython.declare(sigaction_t)
    action.sa_handler, action.sa_flags = _pass_on, SA_ONSTACK
    sigfillset(cython.address(action.sa_mask))
    for number in SIGALRM, SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL:
        sigaction(number, cython.address(action), cython.NULL)


def disarm() -> None:
    """Call it before any output. A signal then only exits 75."""
    arm(b"", b"", 0, False, EX_TEMPFAIL)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sum() -> u64:
    total: u64 = 0
    at: index
    for at in range(_header_size):
        total += _header[at]
    for at in range(_body_size):
        total += _body[at]
    return total


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_all(data: const_u8p, size: index) -> cython.void:
    while size:
        written: index = write(1, data, size)
        if written < 0:
            _exit(EX_TEMPFAIL)
        data += written
        size -= written


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _pass_on(number: cython.int) -> cython.void:  # type: ignore[name-defined]
    # A forked child inherits the handler, but the mail is not its to write.
    if getpid() != _process:
        _exit(EX_TEMPFAIL)
    if number == SIGALRM:
        write(2, b"crmpy: the classifier failed: it took too long\n", 47)
    else:
        write(2, b"crmpy: the classifier failed: it crashed\n", 41)
    if _sum() != _checksum:  # The fault has written over the mail.
        _exit(EX_TEMPFAIL)
    _write_all(_header, _header_size)
    _write_all(_body, _body_size)
    size: index = _has_more
    while size > 0:
        size = read(0, _scratch + ROOM, ROOM)
        _write_all(_scratch + ROOM, max(size, 0))
    _exit(EX_TEMPFAIL if size < 0 else _exit_code)
