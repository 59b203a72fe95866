"""Stands in for PyYAML on a host that lacks it. Salt brings it along, so sites take it for granted."""

from functools import partial
from typing import Any

from salt.utils.yaml import YAMLError, load, safe_load
from salt.utils.yaml import safe_dump as _dump

__all__ = ["SafeLoader", "YAMLError", "dump", "load", "safe_dump", "safe_load"]

dump = safe_dump = partial(_dump, default_flow_style=False, allow_unicode=False)
SafeLoader = FullLoader = None


def __getattr__(name: str) -> Any:
    error = AttributeError if name.startswith("__") else ImportError
    raise error(f"yaml.{name} needs PyYAML. Install python3-yaml on this host.")
