from typing import Any, Dict, Mapping, Optional

from salt.utils.stringutils import to_unicode

_ABSENT = object()


def traverse_dict_and_list(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    for part in key.split(delimiter) if isinstance(key, str) else key if isinstance(key, list) else [key]:
        data = _member(data, part)
        if data is _ABSENT:
            return default
    return data


traverse_dict = traverse_dict_and_list


def _member(data: Any, key: Any) -> Any:
    number = int(key) if str(key).lstrip("-").isdecimal() else _ABSENT
    if isinstance(data, Mapping):
        return next((data[spelling] for spelling in (key, number) if spelling in data), _ABSENT)
    if not isinstance(data, list):
        return _ABSENT
    for item in data:
        if isinstance(item, Mapping) and _member(item, key) is not _ABSENT:
            return _member(item, key)
    return data[number] if number is not _ABSENT and -len(data) <= number < len(data) else _ABSENT


def compare_dicts(
    old: Optional[Mapping[Any, Any]] = None, new: Optional[Mapping[Any, Any]] = None
) -> Dict[Any, Dict[str, Any]]:
    before, after = old or {}, new or {}
    return {
        key: {"old": before.get(key, ""), "new": after.get(key, "")}
        for key in {**before, **after}
        if before.get(key, _ABSENT) != after.get(key, _ABSENT)
    }


def decode(data: Any, encoding: Optional[str] = None, errors: str = "strict") -> Any:
    if isinstance(data, Mapping):
        return {decode(key, encoding, errors): decode(item, encoding, errors) for key, item in data.items()}
    if isinstance(data, (list, tuple)):
        return [decode(item, encoding, errors) for item in data]
    return to_unicode(data, encoding, errors) if isinstance(data, bytes) else data


def is_true(value: Any = None) -> bool:
    try:
        return float(value) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)
