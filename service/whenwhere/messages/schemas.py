"""JSON Schemas of the public topics' messages, generated from the models that read and write them."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from whenwhere.messages.inputs import CheckInMessage, ErasureMessage, FriendshipMessage
from whenwhere.messages.outputs import Meeting, Prediction, Rejection

_MODELS: dict[str, Any] = {
    "checkins": CheckInMessage,
    "friendships": FriendshipMessage,
    "erasures": ErasureMessage,
    "meetings": Meeting,
    "predictions": Prediction,
    "rejected": Rejection,
}


class _Generator(GenerateJsonSchema):
    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        # pydantic accepts epoch numbers as times, but leaves them out of its schemas.
        return {"anyOf": [super().datetime_schema(schema), {"type": "number"}]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schemas() -> dict[str, JsonSchemaValue]:
    """A schema for each topic, by the topic's name."""
    return {
        topic: {"$schema": _Generator.schema_dialect, **TypeAdapter(model).json_schema(schema_generator=_Generator)}
        for topic, model in _MODELS.items()
    }
