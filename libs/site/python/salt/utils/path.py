import os
import shutil
from typing import Iterable, Optional

os_walk, islink, readlink = os.walk, os.path.islink, os.readlink


def which(exe: Optional[str] = None) -> Optional[str]:
    folders = [*os.get_exec_path(), "/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin"]
    return shutil.which(exe, path=os.pathsep.join(folders)) if exe else None


def which_bin(exes: Iterable[str]) -> Optional[str]:
    return next(filter(None, map(which, exes)), None)


def join(first: str, *rest: str) -> str:
    """Unlike in os.path.join, a later part is relative even with a leading slash."""
    return os.path.normpath(os.path.join(first, *(part.lstrip("/") for part in rest)))
