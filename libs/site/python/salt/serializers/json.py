from functools import partial

from salt.serializers import deserialize_as, serialize_as

serialize = partial(serialize_as, "json")
deserialize = partial(deserialize_as, "json")
