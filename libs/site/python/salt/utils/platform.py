import sys
from typing import Callable


def _runs_on(system: str) -> Callable[[], bool]:
    return lambda: sys.platform.startswith(system)


is_aix = _runs_on("aix")
is_darwin = _runs_on("darwin")
is_freebsd = _runs_on("freebsd")
is_linux = _runs_on("linux")
is_netbsd = _runs_on("netbsd")
is_openbsd = _runs_on("openbsd")
is_smartos = is_sunos = _runs_on("sunos")
is_windows = _runs_on("win")


def is_proxy() -> bool:
    """Brine has no proxy minions."""
    return False
