import shlex
from typing import Any, Dict, List


def clean_kwargs(**kwargs: Any) -> Dict[str, Any]:
    return {key: value for key, value in kwargs.items() if not key.startswith("__")}


def shlex_split(command: Any, **options: Any) -> List[str]:
    return shlex.split(command, **options) if isinstance(command, str) else command
