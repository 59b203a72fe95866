"""Imports a site's files, which Brine finds and sends, and gives them Salt's dunders."""

import importlib
import sys
from collections.abc import MutableMapping
from functools import lru_cache
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any, Callable, Dict, Iterator, List, Optional, Set, Tuple, Union

from .scope import GRAINS, OPTS, PILLAR, ask, scopes

PACKAGE = "brine_loaded"

Function = Callable[..., Any]
Source = Dict[str, Any]

# What tracebacks call the site's files.
site_files: Set[str] = set()


class Site:
    """What lasts for one job, or for one minion's pillar."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.context: Dict[Any, Any] = {}
        self.modules: List[Tuple[str, ModuleType]] = []
        # The kinds of the files being imported, innermost last.
        self.importing: List[str] = []
        self.found: Dict[Tuple[str, str], Function] = {}
        self.initialised: Set[str] = set()


site = Site(0)


def enter_site(number: int) -> Site:
    """A new site imports its files afresh, so that nothing passes from one minion's pillar to the next."""
    global site
    if number != site.number:
        for _kind, module in site.modules:
            sys.modules.pop(module.__name__, None)
        site = Site(number)
    return site


def brine_function(kind: str, name: str, is_builtin: bool = False) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        # Salt adds keywords such as __env__ to some calls, and code passes them on.
        given = {key: value for key, value in kwargs.items() if not key.startswith("__")}
        how = {"isBuiltin": is_builtin, "test": kind == "states" and bool(OPTS["test"])}
        return ask("call", kind, name, args, given, how)

    call.__name__ = name.rpartition(".")[2]
    return call


class Functions(MutableMapping):
    """__salt__ and its kin. One of the site's Python functions is called directly, so objects pass whole."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def __getitem__(self, name: str) -> Function:
        known = site.found.get((self._kind, name))
        if known:
            return known
        found = ask("find", self._kind, str(name))
        if "path" in found:
            self[name] = getattr(import_file(self._kind, found["path"]), found["attribute"])
            return self[name]
        if self._kind == "utils":
            return _salt_utility(name)
        if "absence" in found:
            raise KeyError(found["absence"])
        return brine_function(self._kind, name)

    def __setitem__(self, name: str, function: Function) -> None:
        site.found[self._kind, name] = function

    def __delitem__(self, name: str) -> None:
        del site.found[self._kind, name]

    def __iter__(self) -> Iterator[str]:
        return iter(ask("names", self._kind))

    def __len__(self) -> int:
        return len(ask("names", self._kind))

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, module: str) -> "ModuleFunctions":
        if module.startswith("_"):
            raise AttributeError(module)
        return ModuleFunctions(self, module)


class ModuleFunctions:
    """For the spelling `salt.cmd.run`."""

    def __init__(self, functions: Functions, module: str) -> None:
        self._functions = functions
        self._module = module

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._functions[f"{self._module}.{name}"]


def _salt_utility(name: str) -> Function:
    module, _, function = name.partition(".")
    try:
        return getattr(importlib.import_module(f"salt.utils.{module}"), function)
    except (ImportError, AttributeError):
        raise KeyError(name) from None


def dunders_for(kind: str) -> Dict[str, Any]:
    dunders = {
        "__salt__": Functions("runners" if kind == "runners" else "modules"),
        "__utils__": Functions("utils"),
        "__grains__": GRAINS,
        "__pillar__": PILLAR,
        "__opts__": OPTS,
        "__context__": site.context,
    }
    if kind == "states":
        dunders.update(scopes[-1].dunders, __states__=Functions("states"))
    return dunders


def show_state_in_hand() -> None:
    """__env__ and __low__ are plain values, so each module of states gets them anew."""
    for kind, module in site.modules:
        if kind == "states" and scopes:
            vars(module).update(scopes[-1].dunders)


@lru_cache(maxsize=512)
def _compiled(code: Union[str, bytes], shown: str) -> CodeType:
    return compile(code, shown, "exec", dont_inherit=True)


def execute(source: Source, module: ModuleType) -> None:
    site_files.add(source["shown"])
    module.__file__ = source["localPath"]
    exec(_compiled(source["code"], source["shown"]), vars(module))


def import_file(kind: str, path: str) -> ModuleType:
    """`path` is NAME.py or NAME/__init__.py."""
    name = path.split("/")[0] if "/" in path else path[: -len(".py")]
    return importlib.import_module(f"{PACKAGE}.{kind}.{name}")


class SiteLoader:
    def __init__(self, kind: str, source: Optional[Source]) -> None:
        self._kind = kind
        self._source = source

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        site.modules.append((self._kind, module))
        if not self._source:
            return
        vars(module).update(dunders_for(self._kind))
        site.importing.append(self._kind)
        try:
            execute(self._source, module)
        finally:
            site.importing.pop()
        # A file may define dunders to please a linter. Only one of grains makes a __salt__ that it means.
        if self._kind != "grains":
            vars(module).update(dunders_for(self._kind))


class SiteFinder:
    """As in Salt, a file imports its neighbours and the site's utils by their bare names too."""

    def find_spec(self, name: str, _path: Any = None, _target: Any = None) -> Optional[ModuleSpec]:
        parts = name.split(".")
        if not scopes:
            return None
        if parts[0] != PACKAGE:
            parent = sys.modules.get(parts[0])
            if parent and not any(parent is module for _kind, module in site.modules):
                return None
            return self._first(name, ["utils", *site.importing[-1:]], parts)
        if len(parts) > 2:
            return self._first(name, parts[1:2], parts[2:])
        return ModuleSpec(name, SiteLoader("", None), is_package=True)

    def _first(self, name: str, kinds: List[str], parts: List[str]) -> Optional[ModuleSpec]:
        for kind in kinds:
            found = ask("source", kind, "/".join(parts))
            if found:
                return ModuleSpec(name, SiteLoader(kind, found.get("source")), is_package=found["isPackage"])
        return None
