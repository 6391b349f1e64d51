"""The base of everything that is stored or sent as JSON."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, serialize_by_alias=True, allow_inf_nan=False, json_schema_serialization_defaults_required=True
    )
