from functools import partial

from salt.serializers import deserialize_as, serialize_as

serialize = partial(serialize_as, "yaml")
deserialize = partial(deserialize_as, "yaml")
