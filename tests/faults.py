"""A classifier that hangs or crashes on marked mail, injected from outside the product.

    def test_it(faulty_classifier):  # The fixture covers this process, and those that it starts.
        crmpy("classify", stdin=faulty(letter(1, True), HANG))

The hang holds Python's lock and ignores its signal handlers, as a loop in compiled code does.
"""

import ctypes
import faulthandler
import resource
from pathlib import Path

HANG, CRASH, RAISE = b"inject-a-hang", b"inject-a-crash", b"inject-an-exception"
FAULTS = {"hang": HANG, "crash": CRASH, "exception": RAISE}


def faulty(message, fault):
    """The message, with a line in its body that sets off the fault."""
    return message + fault + b"\n"


def _trip(message):
    if HANG in message:
        libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(64)
        while True:
            libc.pthread_mutex_lock(mutex)
    if CRASH in message:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.disable()
        ctypes.string_at(0)
    if RAISE in message:
        raise IndexError("injected")


class _FaultyModel:
    def __init__(self, model):
        self._model = model

    def __getattr__(self, name):
        found = getattr(self._model, name)
        if name not in ("score", "explain", "extract", "learn", "sketch"):
            return found

        def tripping(message, *more, **options):
            _trip(message)
            return found(message, *more, **options)

        return tripping


def inject(patch=setattr):
    from crmpy.engines import classic, fused

    for engine in classic, fused:
        patch(engine, "open_model", _wrapping(engine.open_model))


def _wrapping(open_model):
    return lambda *arguments: _FaultyModel(open_model(*arguments))


def environment(folder):
    """Variables under which every Python that starts has the faulty classifier."""
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(Path(__file__).read_text() + "\ninject()\n")
    return {"PYTHONPATH": str(folder)}
