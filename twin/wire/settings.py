"""What an asset's entry may say about its messages."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from twin import toml_file
from twin.signals.names import folded, suggestion
from twin.wire.limits import MAX_CHANNELS, MAX_NAME_CHARACTERS
from twin.wire.topics import check_filter, companions, wildcards, without_overlap

Format = Literal["twin", "cp-sens", "sparkplug", "line-protocol", "json", "numbers"]
TimeUnit = Literal["s", "ms", "us", "ns", "iso", "none"]
AnyCase = BeforeValidator(lambda value: str(value).strip().lower())
Text = Annotated[str, Field(min_length=1, max_length=1000)]


class Table(toml_file.Table):
    """It suggests a key for an unknown one, and shows no value in an error, since that may be a secret."""

    model_config = ConfigDict(hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key.strip().lower() not in cls.model_fields:
                hint = suggestion(key, cls.model_fields) or f"; the keys are {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key {key!r}{hint}")
        return table


def _not_zero(scale: float) -> float:
    if not scale:
        raise ValueError("it must not be 0")
    return scale


Scale = Annotated[float, AfterValidator(_not_zero)]


class ChannelSettings(Table):
    """value = scale * (sent - offset), in `unit`."""

    source: Text | None = None
    scale: Scale | None = None
    offset: float = 0.0
    unit: Text | None = None
    hold: bool = False


def _named_once(channels: dict[str, ChannelSettings]) -> dict[str, ChannelSettings]:
    if len(channels) > MAX_CHANNELS:
        raise ValueError(f"it has {len(channels):,} channels; the limit is {MAX_CHANNELS:,}")
    if len(set(map(folded, channels))) < len(channels):
        raise ValueError("two of its names differ only in letter case")
    return channels


_Channel = Annotated[
    ChannelSettings, BeforeValidator(lambda value: {"source": value} if isinstance(value, str) else value)
]
_ChannelName = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARACTERS)]
_Filter = Annotated[str, AfterValidator(check_filter)]


class PayloadSettings(Table):
    topic: Annotated[
        tuple[_Filter, ...],
        BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
        Field(max_length=MAX_CHANNELS),
    ] = ()
    format: Annotated[Literal["auto", Format], AnyCase] = "auto"
    rate_hz: Annotated[float, Field(gt=0, le=1e9)] | None = None
    unit: Text | None = None
    scale: Scale = 1.0
    time_key: Text | None = None
    time_unit: Annotated[TimeUnit, AnyCase] | None = None
    time_at: Annotated[Literal["first", "last"], AnyCase] = "first"
    index_key: Text = "index"
    rebirth: bool = False
    channels: Annotated[dict[_ChannelName, _Channel], AfterValidator(_named_once)] = Field(default={})

    @property
    def topics(self) -> tuple[str, ...]:
        return self.topic

    @property
    def filters(self) -> list[str]:
        """What to subscribe to."""
        return without_overlap(each for topic in self.topic for each in (topic, *self.companions(topic)))

    @property
    def has_one_topic(self) -> bool:
        return len(self.topic) == 1 and not wildcards(self.topic[0])

    def companions(self, topic: str) -> list[str]:
        return companions(topic) if self.format in ("auto", "cp-sens", "sparkplug") else []
