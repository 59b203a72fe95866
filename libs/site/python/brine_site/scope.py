"""The call in hand, and what it can ask of Brine."""

import copy
from collections.abc import MutableMapping
from typing import Any, Dict, Iterator, List, Tuple

from salt.exceptions import CommandExecutionError, SaltInvocationError

from .channel import RemoteError, channel

# By name: the version that Brine last sent, and the data.
_held_facts: Dict[str, Tuple[int, Dict[Any, Any]]] = {}
scopes: List["Scope"] = []


class Scope:
    def __init__(self, request: Dict[str, Any]) -> None:
        self.id: int = request["scope"]
        self.dunders: Dict[str, Any] = request.get("dunders", {})
        self._overrides: Dict[str, Any] = request.get("opts", {})
        self._facts: Dict[str, Dict[Any, Any]] = {}

    def fact(self, name: str) -> Dict[Any, Any]:
        if name not in self._facts:
            version, data = _held_facts.get(name, (0, {}))
            answer = ask("fact", name, version)
            data = answer.get("data", data)
            _held_facts[name] = (answer["version"], data)
            if name == "opts":
                data = {"test": False, "grains": GRAINS, **data, **self._overrides}
            self._facts[name] = data
        return self._facts[name]


def ask(question: str, *args: Any) -> Any:
    """Calls one of the callbacks in libs/site/callbacks.ts."""
    if not scopes:
        raise CommandExecutionError("Brine can be reached only while it waits for a call of the site's code.")
    try:
        return channel.call(f"brine.{question}", [scopes[-1].id, args])
    except RemoteError as error:
        known = {"InvalidArgumentsError": SaltInvocationError, "UnknownFunctionError": KeyError}
        raise known.get(error.kind, CommandExecutionError)(str(error)) from None


class Fact(MutableMapping):
    """Stands for the grains, pillar or configuration, which are fetched only if the code looks at them."""

    def __init__(self, name: str) -> None:
        self._name = name

    def value(self) -> Dict[Any, Any]:
        return scopes[-1].fact(self._name)

    def __getitem__(self, key: Any) -> Any:
        return self.value()[key]

    def __setitem__(self, key: Any, item: Any) -> None:
        self.value()[key] = item

    def __delitem__(self, key: Any) -> None:
        del self.value()[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())

    def copy(self) -> Dict[Any, Any]:
        return dict(self.value())

    __copy__ = copy

    def __deepcopy__(self, memo: Dict[int, Any]) -> Dict[Any, Any]:
        return copy.deepcopy(self.value(), memo)


GRAINS, PILLAR, OPTS = Fact("grains"), Fact("pillar"), Fact("opts")
