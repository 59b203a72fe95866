from typing import Any, Dict, Mapping, MutableMapping

from brine_site.loader import brine_function


def update(
    dest: MutableMapping[Any, Any], upd: Mapping[Any, Any], recursive_update: bool = True, merge_lists: bool = False
) -> MutableMapping[Any, Any]:
    """In place, and so not through Brine, which would hand back a copy."""
    for key, later in upd.items():
        earlier = dest.get(key) if recursive_update else None
        if isinstance(earlier, MutableMapping) and isinstance(later, Mapping):
            update(earlier, later, merge_lists=merge_lists)
        elif merge_lists and isinstance(earlier, list) and isinstance(later, list):
            dest[key] = earlier + [item for item in later if item not in earlier]
        else:
            dest[key] = later
    return dest


def merge(
    obj_a: Mapping[Any, Any],
    obj_b: Mapping[Any, Any],
    strategy: str = "smart",
    renderer: str = "yaml",
    merge_lists: bool = False,
) -> Dict[Any, Any]:
    return brine_function("modules", "slsutil.merge", is_builtin=True)(obj_a, obj_b, strategy, renderer, merge_lists)


def merge_recurse(obj_a: Mapping[Any, Any], obj_b: Mapping[Any, Any], merge_lists: bool = False) -> Dict[Any, Any]:
    return merge(obj_a, obj_b, "recurse", merge_lists=merge_lists)
