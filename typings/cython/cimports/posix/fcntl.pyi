O_RDONLY: int
O_CLOEXEC: int

def open(path: bytes, flags: int) -> int: ...
