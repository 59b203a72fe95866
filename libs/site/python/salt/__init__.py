"""The part of Salt's library that sites commonly import. docs/python.md lists it."""

import importlib
import re
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable, List, Optional

# The modules that were asked for and aren't here.
missed_imports: List[str] = []

# Salt's files whose names differ from those of their modules, and the private functions that grains call.
_MODULE_NAMES = {"cmdmod": "cmd", "aptpkg": "pkg", "yumpkg": "pkg", "systemd_service": "service"}
_FUNCTION_NAMES = {"_run_quiet": "run", "_run_all_quiet": "run_all", "_retcode_quiet": "retcode"}


def is_about_this_package(error_text: str) -> bool:
    return re.search(r"(named|module|from) 'salt[.']", error_text) is not None


def submodule_getter(package: str) -> Callable[[str], ModuleType]:
    """In Salt one import brings in many modules, so sites use some that they never imported."""

    def get(name: str) -> ModuleType:
        try:
            if not name.startswith("_"):
                return importlib.import_module(f"{package}.{name}")
        except ModuleNotFoundError:
            pass
        raise AttributeError(f"module '{package}' has no attribute '{name}'")

    return get


class _BuiltinModule(ModuleType):
    """salt.modules.NAME or salt.states.NAME: Brine's own functions, even where the site overrides them."""

    def __getattr__(self, name: str) -> Any:
        from brine_site.loader import brine_function
        from brine_site.scope import ask

        _salt, kind, module = self.__name__.split(".")
        full_name = f"{_MODULE_NAMES.get(module, module)}.{_FUNCTION_NAMES.get(name, name)}"
        if name.startswith("__") or not ask("hasBuiltin", kind, full_name):
            raise AttributeError(f"module '{self.__name__}' has no attribute '{name}'")
        return brine_function(kind, full_name, is_builtin=True)


class _Finder:
    def find_spec(self, name: str, _path: Any = None, _target: Any = None) -> Optional[ModuleSpec]:
        if re.fullmatch(r"salt\.(modules|states)(\.\w+)?", name):
            return ModuleSpec(name, self, is_package=name.count(".") == 1)
        if name.startswith("salt."):
            missed_imports.append(name)
        return None

    def create_module(self, spec: ModuleSpec) -> Optional[ModuleType]:
        return _BuiltinModule(spec.name) if spec.name.count(".") == 2 else None

    def exec_module(self, module: ModuleType) -> None:
        if not isinstance(module, _BuiltinModule):
            module.__getattr__ = submodule_getter(module.__name__)


sys.meta_path.append(_Finder())
__getattr__ = submodule_getter(__name__)
