from functools import partial
from json import dump as _dump
from json import dumps as _dumps
from json import load, loads

__all__ = ["dump", "dumps", "load", "loads"]

dump = partial(_dump, ensure_ascii=False)
dumps = partial(_dumps, ensure_ascii=False)
