import fcntl
import os
import shutil
import tempfile
from contextlib import contextmanager, suppress
from typing import IO, Any, Iterator


def fopen(path: Any, mode: str = "r", *args: Any, **kwargs: Any) -> IO[Any]:
    if "b" not in mode:
        kwargs = {"encoding": "utf-8", "newline": "", **kwargs}
    return open(path, mode, *args, **kwargs)


@contextmanager
def flopen(path: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Iterator[IO[Any]]:
    with fopen(path, mode, *args, **kwargs) as file:
        fcntl.flock(file, fcntl.LOCK_EX if file.writable() else fcntl.LOCK_SH)
        yield file


def mkstemp(*args: Any, **kwargs: Any) -> str:
    descriptor, path = tempfile.mkstemp(*args, **kwargs)
    os.close(descriptor)
    return path


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(path)


def safe_rm(path: str) -> None:
    with suppress(OSError):
        os.remove(path)


def rm_rf(path: str) -> None:
    (shutil.rmtree if os.path.isdir(path) and not os.path.islink(path) else os.remove)(path)


@contextmanager
def set_umask(mask: int) -> Iterator[None]:
    before = os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)
