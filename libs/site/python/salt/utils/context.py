from contextlib import contextmanager
from typing import Any, Callable, Iterator


@contextmanager
def func_globals_inject(function: Callable[..., Any], **overrides: Any) -> Iterator[None]:
    names = function.__globals__
    before = {name: names[name] for name in overrides if name in names}
    names.update(overrides)
    try:
        yield
    finally:
        for name in overrides:
            del names[name]
        names.update(before)
