"""The part of msgpack that Brine speaks, with the extension types of docs/protocol.md."""

import struct
from collections.abc import Iterator, Mapping, MappingView, Set
from typing import Any, Callable, Dict, List

PAIRS, WHOLE_FLOAT, BIG_INT, UTF16_TEXT = 1, 2, 3, 4
MAX_SAFE_INT = 2**53 - 1
MAX_DEPTH = 250
# The values of these modules' types, such as dates and addresses, travel as their text.
TEXT_LIKE_MODULES = {"datetime", "decimal", "ipaddress", "pathlib", "uuid"}

_PAIRS_MARK = object()
_sized = struct.Struct(">BI").pack


def pack(value: Any) -> bytes:
    parts: List[bytes] = []
    _pack(value, parts.append, 0)
    return b"".join(parts)


def _extension(kind: int, data: bytes) -> bytes:
    return _sized(0xC9, len(data)) + bytes([kind]) + data


def _pack_text(text: str) -> bytes:
    # JavaScript's decoder would drop a byte order mark, and UTF-8 has no lone surrogates.
    if not text.startswith("\ufeff"):
        try:
            data = text.encode()
            return _sized(0xDB, len(data)) + data
        except UnicodeEncodeError:
            pass
    return _extension(UTF16_TEXT, text.encode("utf-16-le", "surrogatepass"))


def _pack_number(number: float) -> bytes:
    is_safe = abs(number) <= MAX_SAFE_INT
    if isinstance(number, int):
        return struct.pack(">Bq", 0xD3, number) if is_safe else _extension(BIG_INT, b"%d" % number)
    data = struct.pack(">d", number)
    return _extension(WHOLE_FLOAT, data) if is_safe and number.is_integer() else b"\xcb" + data


def _is_object_key(key: Any) -> bool:
    """A JavaScript object would reorder keys that look like indexes, and can't hold __proto__."""
    return isinstance(key, str) and key.isprintable() and not key.isdigit() and key != "__proto__"


def _pack(value: Any, write: Callable[[bytes], None], depth: int) -> None:
    if isinstance(value, str):
        write(_pack_text(value))
    elif value is None or isinstance(value, bool):
        write({None: b"\xc0", False: b"\xc2", True: b"\xc3"}[value])
    elif isinstance(value, (int, float)):
        write(_pack_number(value))
    elif isinstance(value, (bytes, bytearray)):
        write(_sized(0xC6, len(value)) + value)
    elif depth > MAX_DEPTH:
        raise ValueError(f"The data is circular, or nested more than {MAX_DEPTH} levels deep.")
    elif isinstance(value, Mapping):
        if all(map(_is_object_key, value)):
            write(_sized(0xDF, len(value)))
        else:
            write(_sized(0xDD, 2 * len(value) + 1) + _extension(PAIRS, b"\0"))
        for key, item in value.items():
            _pack(key, write, depth + 1)
            _pack(item, write, depth + 1)
    elif isinstance(value, (list, tuple, range, Set, MappingView, Iterator)):
        items = list(value)
        write(_sized(0xDD, len(items)))
        for item in items:
            _pack(item, write, depth + 1)
    elif isinstance(value, Exception) or type(value).__module__.split(".")[0] in TEXT_LIKE_MODULES:
        write(_pack_text(str(value)))
    else:
        raise TypeError(f"The type {type(value).__name__} is not data. Give text, numbers, lists or mappings.")


_CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
_NUMBERS = {0xCA + at: struct.Struct(f">{code}") for at, code in enumerate("fdBHIQbhiq")}
# By its tag: what follows, and how many bytes give its size.
_SIZED = {
    first + at: (kind, width)
    for kind, first, widths in [
        ("binary", 0xC4, (1, 2, 4)),
        ("extension", 0xC7, (1, 2, 4)),
        ("text", 0xD9, (1, 2, 4)),
        ("array", 0xDC, (2, 4)),
        ("map", 0xDE, (2, 4)),
    ]
    for at, width in enumerate(widths)
}
_EXTENSIONS: Dict[int, Callable[[bytes], Any]] = {
    PAIRS: lambda _data: _PAIRS_MARK,
    WHOLE_FLOAT: lambda data: struct.unpack(">d", data)[0],
    BIG_INT: int,
    UTF16_TEXT: lambda data: data.decode("utf-16-le", "surrogatepass"),
}


def unpack(body: bytes) -> Any:
    return _Reader(body).value()


class _Reader:
    def __init__(self, body: bytes) -> None:
        self._body = body
        self._at = 0

    def value(self) -> Any:
        tag = self._body[self._at]
        self._at += 1
        if 0xA0 <= tag <= 0xBF:
            return self.text(tag - 0xA0)
        if tag < 0x80 or tag >= 0xE0:
            return tag if tag < 0x80 else tag - 0x100
        if tag < 0xA0:
            return self.map(tag - 0x80) if tag < 0x90 else self.array(tag - 0x90)
        if tag in _CONSTANTS:
            return _CONSTANTS[tag]
        if tag in _NUMBERS:
            return _NUMBERS[tag].unpack(self.binary(_NUMBERS[tag].size))[0]
        if 0xD4 <= tag <= 0xD8:
            return self.extension(1 << (tag - 0xD4))
        kind, width = _SIZED[tag]
        return getattr(self, kind)(int.from_bytes(self.binary(width), "big"))

    def text(self, size: int) -> str:
        return self.binary(size).decode()

    def extension(self, size: int) -> Any:
        return _EXTENSIONS[self.binary(1)[0]](self.binary(size))

    def map(self, size: int) -> Dict[Any, Any]:
        return dict((self.value(), self.value()) for _ in range(size))

    def array(self, size: int) -> Any:
        items = [self.value() for _ in range(size)]
        if not items or items[0] is not _PAIRS_MARK:
            return items
        return dict(zip((tuple(key) if isinstance(key, list) else key for key in items[1::2]), items[2::2]))

    def binary(self, size: int) -> bytes:
        self._at += size
        return self._body[self._at - size : self._at]
