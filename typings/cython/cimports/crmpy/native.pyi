from typing import Any, Protocol, TypeAlias

class _View(Protocol):
    """A typed memoryview, which Cython makes from any buffer with the right item type."""

    def __getitem__(self, at: Any, /) -> Any: ...
    def __len__(self) -> int: ...

class _Writable(_View, Protocol):
    def __setitem__(self, at: Any, value: Any, /) -> None: ...

u8: TypeAlias = int
u16: TypeAlias = int
u32: TypeAlias = int
u64: TypeAlias = int
i16: TypeAlias = int
i32: TypeAlias = int
i64: TypeAlias = int
f32: TypeAlias = float
f64: TypeAlias = float
index: TypeAlias = int

u8s: TypeAlias = _Writable
u16s: TypeAlias = _Writable
u32s: TypeAlias = _Writable
u64s: TypeAlias = _Writable
i32s: TypeAlias = _Writable
f32s: TypeAlias = _Writable
f64s: TypeAlias = _Writable
const_u8s: TypeAlias = _View
const_u16s: TypeAlias = _View
const_u32s: TypeAlias = _View
const_u64s: TypeAlias = _View
const_u8p: TypeAlias = Any
const_u64p: TypeAlias = Any
u8p: TypeAlias = Any
u64p: TypeAlias = Any
u32p: TypeAlias = Any

def prefetch(address: Any) -> None: ...
def trailing_zeros(word: int) -> int: ...
def leading_zeros(word: int) -> int: ...
