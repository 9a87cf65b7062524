"""JSON Schemas of the public topics' messages, generated from the models that read and write them."""

from typing import Any

import msgspec
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from whenwhere.messages.inputs import CheckInMessage, ErasureMessage, FriendshipMessage
from whenwhere.messages.outputs import Meeting, Prediction, Rejection

_INPUTS = {"checkins": CheckInMessage, "friendships": FriendshipMessage, "erasures": ErasureMessage}
_OUTPUTS: dict[str, Any] = {
    "meetings": Meeting,
    "predictions": Prediction,
    "rejected": Rejection,
}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schemas() -> dict[str, JsonSchemaValue]:
    """A schema for each topic, by the topic's name."""
    found = {topic: msgspec.json.schema(model)["$defs"][model.__name__] for topic, model in _INPUTS.items()}
    found |= {topic: TypeAdapter(model).json_schema(schema_generator=_Generator) for topic, model in _OUTPUTS.items()}
    return {topic: {"$schema": _Generator.schema_dialect, **schema} for topic, schema in found.items()}
