from functools import partial
from typing import Any, Callable, Dict, Mapping, Optional, Tuple

from brine_site.loader import Functions
from brine_site.scope import ask

_TARGET_TYPES = ("compound", "glob", "grain", "grain_pcre", "ipcidr", "list", "pcre", "pillar", "pillar_pcre")


def matchers(opts: Mapping[str, Any], **_kwargs: Any) -> Dict[str, Callable[..., bool]]:
    def match(
        kind: str,
        tgt: Any,
        opts: Mapping[str, Any] = opts,
        minion_id: Optional[str] = None,
        delimiter: str = ":",
    ) -> bool:
        facts = {"id": minion_id or opts["id"], "grains": opts.get("grains", {}), "pillar": opts.get("pillar", {})}
        return ask("match", {"type": kind, "expr": tgt, "delimiter": delimiter}, facts)

    return {f"{kind}_match.match": partial(match, kind) for kind in _TARGET_TYPES}


def render(*_args: Any, **_kwargs: Any) -> Tuple[str, ...]:
    """The names of the renderers. salt.template runs them."""
    return ("jinja", "yaml", "json", "gpg", "py")


def minion_mods(*_args: Any, **_kwargs: Any) -> Functions:
    return Functions("modules")


def utils(*_args: Any, **_kwargs: Any) -> Functions:
    return Functions("utils")
