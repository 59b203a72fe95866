"""Answers Brine's calls, which libs/site/messages.ts declares."""

import importlib
import inspect
import logging
import os
import sys
import traceback
from types import ModuleType
from typing import Any, Callable, Dict, List, Set, Tuple

import salt
from salt.exceptions import SaltException

from . import loader
from .channel import Interrupted, channel
from .scope import Scope, ask, scopes
from .wire import pack

Request = Dict[str, Any]

# The files whose import or __virtual__ is under way.
_loading: Set[Tuple[str, str]] = set()


class ArgumentsError(Exception):
    """The arguments don't fit the function's signature."""


def load(request: Request) -> Any:
    key = (request["kind"], request["path"])
    if key in _loading:
        return {"state": "loading"}
    _loading.add(key)
    missed_before = len(salt.missed_imports)
    try:
        # A state may have installed what an earlier try lacked.
        importlib.invalidate_caches()
        module = loader.import_file(*key)
        names, reason = _virtual_names(module)
        if not names:
            del sys.modules[module.__name__]
            missed = salt.missed_imports[missed_before:]
            reason = f"Brine has no {missed[0]}" if missed else reason
            return {"state": "declined", "reason": reason, "isLacking": bool(missed)}
        # As in Salt, a module may have a function of this name.
        if inspect.isfunction(vars(module).get("__init__")):
            module.__init__(loader.OPTS)
        return {"state": "loaded", "names": names, "functions": _functions_of(module)}
    finally:
        _loading.remove(key)


def _virtual_names(module: ModuleType) -> Tuple[List[str], str]:
    """The names under which a module offers itself, or why it doesn't."""
    own_name = module.__name__.rpartition(".")[2]
    if not hasattr(module, "__virtual__"):
        return [own_name], ""
    verdict = module.__virtual__()
    verdict, reason = verdict if isinstance(verdict, tuple) else (verdict, None)
    if not verdict:
        return [], f"its __virtual__ returned {verdict}" + (f": {reason}" if reason else "")
    name = own_name if verdict == own_name else getattr(module, "__virtualname__", verdict)
    return [name if isinstance(name, str) else own_name, *getattr(module, "__virtual_aliases__", ())], ""


def _functions_of(module: ModuleType) -> List[Dict[str, Any]]:
    aliases = getattr(module, "__func_alias__", {})
    return [
        {"name": aliases.get(attribute, attribute), "attribute": attribute, **_describe(member)}
        for attribute, member in sorted(vars(module).items())
        if not attribute.startswith("_") and _is_offered(member)
    ]


def _is_offered(member: Any) -> bool:
    """What a file merely imports from a library is none of its functions."""
    if not callable(member) or inspect.isclass(member):
        return False
    function = inspect.unwrap(getattr(member, "func", member))
    return inspect.isfunction(function) and function.__code__.co_filename in loader.site_files


def _describe(function: Callable[..., Any]) -> Dict[str, Any]:
    described: Dict[str, Any] = {"doc": inspect.getdoc(function) or "", "params": []}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            described["varargs"] = name
        elif parameter.kind is parameter.VAR_KEYWORD:
            described["varkwargs"] = name
        elif parameter.default is parameter.empty:
            described["params"].append({"name": name})
        else:
            is_data = isinstance(parameter.default, (str, int, float, type(None)))
            shown = parameter.default if is_data else repr(parameter.default)
            described["params"].append({"name": name, "fallback": shown})
    return described


def call(request: Request) -> Any:
    module = loader.import_file(request["kind"], request["path"])
    function = getattr(module, request["attribute"])
    args, kwargs = request["args"], request["kwargs"]
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError as error:
        raise ArgumentsError(error) from None
    site = loader.site
    if request["kind"] == "states" and hasattr(module, "mod_init") and module.__name__ not in site.initialised:
        if module.mod_init(scopes[-1].dunders["__low__"]):
            site.initialised.add(module.__name__)
    value = function(*args, **kwargs)
    # An ext_pillar may change the pillar that it is given.
    return [value, args[1]] if request["kind"] == "pillar" else value


def render(request: Request) -> Any:
    module = ModuleType("sls")
    dunders = loader.dunders_for("modules")
    variables = request["variables"]
    vars(module).update(dunders, __env__=variables["saltenv"], __sls__=variables["sls"])
    # Until `run`, the name `salt` is left to the file's imports.
    given = {**{name: dunders[f"__{name}__"] for name in ("grains", "pillar", "opts")}, **variables}
    vars(module).update(given)
    loader.execute(request["source"], module)
    vars(module).setdefault("salt", dunders["__salt__"])
    if not callable(vars(module).get("run")):
        raise SaltException("a #!py file must define the function run()")
    return module.run()


METHODS = {"load": load, "call": call, "render": render}


def answer(method: str, request: Request) -> Dict[str, Any]:
    site = loader.enter_site(request["site"])
    scopes.append(Scope(request))
    loader.show_state_in_hand()
    umask = os.umask(request["umask"])
    try:
        with channel.interruptible():
            value = METHODS[method](request)
            retcode = site.context.pop("retcode", 0)
            return {"value": pack(value), "retcode": retcode if isinstance(retcode, int) else 1}
    except BaseException as error:
        return {"failure": _failure(error)}
    finally:
        os.umask(umask)
        scopes.pop()
        loader.show_state_in_hand()


def _failure(error: BaseException) -> Dict[str, Any]:
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename in loader.site_files:
        places.append((error.filename, error.lineno or 1))
        text = error.msg
    is_plain = isinstance(error, (SaltException, Interrupted, ArgumentsError))
    failure: Dict[str, Any] = {"reason": text if is_plain else f"{type(error).__name__}: {text}"}
    for file, line in places:
        if file in loader.site_files:
            failure.update(file=file, line=line)
    if isinstance(error, ArgumentsError):
        failure["cause"] = "arguments"
    elif isinstance(error, Interrupted):
        failure["cause"] = "stopped"
    elif isinstance(error, (ImportError, AttributeError)) and salt.is_about_this_package(text):
        failure.update(cause="lacking", reason=f"{failure['reason']}. Brine has only a part of Salt's library")
    return failure


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        levels = [(logging.CRITICAL, "fatal"), (logging.ERROR, "error"), (logging.WARNING, "warn")]
        level = next((name for least, name in levels if record.levelno >= least), "info")
        if not scopes:
            return
        try:
            ask("log", level, self.format(record))
        except Exception:
            self.handleError(record)

    def createLock(self) -> None:
        """The channel has its own, and two could be taken in either order."""
        self.lock = None

    def handle(self, record: logging.LogRecord) -> bool:
        self.emit(record)
        return True


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[LogHandler()])
    # Salt's loggers have these levels too.
    logging.Logger.trace = logging.Logger.garbage = logging.Logger.profile = logging.Logger.debug
    sys.meta_path.append(loader.SiteFinder())
    # Last, so that the host's own packages win.
    sys.path.append(os.path.join(os.path.dirname(os.path.dirname(__file__)), "stand_ins"))
    channel.serve(answer)
