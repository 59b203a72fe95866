from typing import Any

from brine_site.loader import brine_function
from salt import submodule_getter
from salt.exceptions import SaltException, SaltRenderError
from salt.utils.stringio import text_of


class DeserializationError(SaltRenderError):
    pass


class SerializationError(SaltRenderError):
    pass


def serialize_as(serializer: str, obj: Any, **options: Any) -> str:
    try:
        return brine_function("modules", "slsutil.serialize", is_builtin=True)(serializer, obj, **options)
    except (SaltException, TypeError) as error:
        raise SerializationError(error) from None


def deserialize_as(serializer: str, stream_or_string: Any) -> Any:
    try:
        deserialize = brine_function("modules", "slsutil.deserialize", is_builtin=True)
        return deserialize(serializer, text_of(stream_or_string))
    except SaltException as error:
        raise DeserializationError(error) from None


__getattr__ = submodule_getter(__name__)
