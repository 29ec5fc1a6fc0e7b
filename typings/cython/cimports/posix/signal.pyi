from collections.abc import Callable
from typing import Any

SA_ONSTACK: int

class sigaction_t:
    sa_handler: Callable[[int], None]
    sa_mask: Any
    sa_flags: int

class stack_t:
    ss_sp: Any
    ss_flags: int
    ss_size: int

def sigaction(number: int, action: Any, old: Any) -> int: ...
def sigaltstack(stack: Any, old: Any) -> int: ...
def sigfillset(signals: Any) -> int: ...
