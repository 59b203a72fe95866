from typing import Any, Optional, Union


def to_unicode(value: Union[str, bytes], encoding: Optional[str] = None, errors: str = "strict") -> str:
    return value if isinstance(value, str) else str(value, encoding or "utf-8", errors)


to_str = to_unicode


def to_bytes(value: Union[str, bytes], encoding: Optional[str] = None, errors: str = "strict") -> bytes:
    return bytes(value) if isinstance(value, (bytes, bytearray)) else bytes(value, encoding or "utf-8", errors)


def to_num(text: str) -> Any:
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            pass
    return text


def dequote(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
