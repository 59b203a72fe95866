"""Salt's dialect of YAML, as Brine reads and writes it."""

from typing import IO, Any, Optional

from brine_site.scope import ask
from salt.exceptions import SaltException
from salt.utils.stringio import text_of


class YAMLError(Exception):
    pass


def safe_load(stream: Any) -> Any:
    try:
        return ask("loadYaml", text_of(stream))
    except SaltException as error:
        raise YAMLError(error) from None


def load(stream: Any, Loader: Any = None) -> Any:
    return safe_load(stream)


def safe_dump(
    data: Any,
    stream: Optional[IO[str]] = None,
    default_flow_style: Optional[bool] = None,
    indent: Optional[int] = None,
    width: Optional[int] = None,
    sort_keys: bool = True,
    allow_unicode: bool = True,
) -> Optional[str]:
    layout = {"flowStyle": default_flow_style, "indent": indent, "width": width}
    text = ask("dumpYaml", data, {**layout, "sortKeys": sort_keys, "allowUnicode": allow_unicode})
    if stream is None:
        return text
    stream.write(text)
    return None


dump = safe_dump
