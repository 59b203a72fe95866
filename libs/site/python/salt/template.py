"""Renders with Brine's renderers. Only data reaches a template, never a Python object's methods."""

import io
import re
from typing import Any, Dict, Mapping, Optional

from brine_site.scope import ask
from brine_site.wire import pack
from salt.exceptions import SaltRenderError


def compile_template(
    template: str,
    renderers: Any,
    default: str,
    blacklist: Any = None,
    whitelist: Any = None,
    saltenv: Optional[str] = "base",
    sls: str = "",
    input_data: str = "",
    context: Optional[Mapping[str, Any]] = None,
    **kwargs: Any,
) -> Any:
    if template != ":string:":
        with open(template, encoding="utf-8-sig") as file:
            input_data = file.read()
    source = {"path": template, "text": input_data, "sls": sls, "saltenv": saltenv or "base"}
    rendered = ask("render", source, default or "jinja|yaml", _data_in({**kwargs, **(context or {})}, source))
    return io.StringIO(rendered) if isinstance(rendered, str) else rendered


def compile_template_str(
    template: str, renderers: Any, default: str, blacklist: Any = None, whitelist: Any = None
) -> Any:
    return compile_template(":string:", renderers, default, input_data=template)


def _data_in(variables: Mapping[str, Any], source: Mapping[str, str]) -> Dict[str, Any]:
    data = {}
    for name, value in variables.items():
        for method in re.findall(rf"\b{re.escape(name)}\.(\w+)\(", source["text"]):
            # The template would get a plain mapping, whose method of that name does something else.
            if isinstance(value, dict) and getattr(type(value), method, None) is not getattr(dict, method, None):
                raise SaltRenderError(f"{source['path']}: a template can't call the Python method {name}.{method}")
        try:
            pack(value)
        except TypeError:
            continue
        data[name] = value
    return data
