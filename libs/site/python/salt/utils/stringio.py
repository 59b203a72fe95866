import io
from typing import Any

from salt.utils.stringutils import to_unicode


def is_readable(obj: Any) -> bool:
    return isinstance(obj, io.StringIO)


def text_of(stream_or_string: Any) -> str:
    return to_unicode(stream_or_string.read() if hasattr(stream_or_string, "read") else stream_or_string)
