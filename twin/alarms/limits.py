"""An operator's own limits on natural frequencies and damping ratios."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from twin.errors import InputError
from twin.toml_file import Table

if TYPE_CHECKING:
    from twin.models import Model

MOST_LIMITS = 200
_Size = Annotated[float, Field(gt=0)]


class Bound(NamedTuple):
    mode: int
    quantity: str
    corrected: bool
    side: int
    """1 above, -1 below."""
    value: float


class Limit(Table):
    mode: Annotated[int, Field(ge=1)] | None = None
    """Every mode, if none is named."""
    quantity: Annotated[Literal["frequency", "damping"], BeforeValidator(lambda text: str(text).lower())] = (
        "frequency"
    )
    low: _Size | None = None
    high: _Size | None = None
    """In Hz, or in per cent of critical damping."""
    fall_percent: Annotated[float, Field(gt=0, lt=100)] | None = None
    rise_percent: _Size | None = None
    """Of the baseline's value."""
    corrected: bool = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.low or self.high or self.fall_percent or self.rise_percent):
            raise ValueError("it needs low, high, fall_percent or rise_percent")
        if self.low and self.high and self.low >= self.high:
            raise ValueError("low must be below high")
        if (self.low or self.high) and self.quantity == "frequency" and not self.mode:
            raise ValueError("a limit in Hz needs its mode")
        return self

    @classmethod
    def parse(cls, text: str) -> "Limit":
        """From the same keys as a command line gives them: mode=1,fall_percent=2."""
        pairs = [part.partition("=") for part in text.split(",") if part.strip()]
        try:
            return cls.model_validate({key: value.strip() for key, _, value in pairs})
        except ValidationError as error:
            problem = error.errors()[0]
            reason = ": ".join([*map(str, problem["loc"]), problem["msg"].removeprefix("Value error, ")])
            raise InputError(
                f"--limit {text}: {reason}. Its keys are {', '.join(cls.model_fields)}, "
                "as in mode=1,fall_percent=2"
            ) from None


def bounds_on(limits: Sequence[Limit], mode: int, quantity: str, baseline: float) -> Iterator[Bound]:
    for limit in limits:
        if limit.quantity == quantity and limit.mode in (None, mode):
            fallen = limit.fall_percent and baseline * (1 - limit.fall_percent / 100)
            risen = limit.rise_percent and baseline * (1 + limit.rise_percent / 100)
            for side, value in (-1, limit.low), (-1, fallen), (1, limit.high), (1, risen):
                if value:
                    yield Bound(mode, quantity, limit.corrected, side, value)


def check_limits(limits: Sequence[Limit], model: "Model") -> None:
    """A limit that could never be crossed would give false comfort."""
    numbers = [mode.number for mode in model.diagnoser.modes] if limits and model.diagnoser else []
    if limits and not numbers:
        raise InputError(
            "the model follows no natural modes, so it can have no limits; an older one must be fitted again"
        )
    if unknown := [limit.mode for limit in limits if limit.mode and limit.mode not in numbers]:
        raise InputError(
            f"a limit names mode {unknown[0]}, but the model follows modes {', '.join(map(str, numbers))}"
        )
