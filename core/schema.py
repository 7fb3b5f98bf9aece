"""The building blocks from which the tables of a scenario file are declared.

Each TOML table is a subclass of `Table`, which pydantic validates. This module has the types of
their keys, such as `Duration` and `Share`. A validator here raises ValueError with a message that
starts in lower case, because the key and its value are later put in front of it.
"""

from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    Strict,
    ValidationInfo,
    WithJsonSchema,
)

from qosdx.core.errors import suggest, suggest_part
from qosdx.core.units import format_duration, parse_duration

T = TypeVar("T", int, float)

_LONGEST_NS = 2**60  # This is 36 years, so that a sum of a few durations still fits in 64 bits.


class Table(BaseModel):
    """The base class of a TOML table, which is immutable and refuses unknown keys.

    A key's name is its attribute's name without `_ns`. So the key `period` holds a text such as
    "40ms", and the attribute `period_ns` holds the nanoseconds. The docstring below each attribute
    becomes the key's description in the manual and in the JSON schema.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
        alias_generator=lambda name: name.removesuffix("_ns"),
    )


def _duration(value: object) -> int:
    """Return the nanoseconds in a key's value, such as "40ms".

    Raises:
        ValueError: If the value is not a duration, is negative, or is too long.
    """
    if not isinstance(value, str):
        example = f'"{value}ms" or "{value}s"' if type(value) in (int, float) else '"40ms"'
        raise ValueError(f"a duration needs quotes and a unit. Write {example}.")
    ns = parse_duration(value)
    if ns < 0:
        raise ValueError("a duration cannot be negative. Remove the minus sign.")
    if ns > _LONGEST_NS:
        raise ValueError("a duration can be 36 years at most. Check its unit.")
    return ns


def _above_zero(ns: int) -> int:
    if ns == 0:
        raise ValueError('it must be longer than zero. Write a duration such as "40ms".')
    return ns


def _pair(value: object) -> object:
    """Return a range as it is, and a single value as the range from that value to itself.

    Raises:
        ValueError: If the value is a list that does not have two items.
    """
    if isinstance(value, list | tuple) and len(value) != 2:
        raise ValueError("give one value, or a range as [lowest, highest].")
    return value if isinstance(value, list | tuple) else (value, value)


def _ordered(pair: tuple[T, T]) -> tuple[T, T]:
    if pair[0] > pair[1]:
        raise ValueError("a range is [lowest, highest]. Swap the two values.")
    return pair


def _whole(value: object) -> object:
    """Return a whole float as an int, so that a count can be written as 1e6. Keep other values."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def one_of(*choices: str) -> AfterValidator:
    """Return a validator that accepts only `choices`, and suggests the nearest for other texts."""

    def check(value: str) -> str:
        if value not in choices:
            raise ValueError(f"there is no such choice. {suggest(value, choices)}")
        return value

    return AfterValidator(check)


def choice(default: str, choices: Any) -> Any:
    """Return the field of a key whose value is one of the names in `choices`.

    The names are also listed in the JSON schema, and so in the manual.
    """
    field: Any = Field(default, json_schema_extra={"enum": list(choices)})
    field.metadata.append(one_of(*choices))
    return field


def part_name(kind: str) -> Any:
    """Return the field of a key that names a part, such as a scheduler.

    Plug-ins add names, so the valid names are not fixed here. Each validation passes them as its
    pydantic context, which maps each kind to its names. Without a context, any name is accepted.

    Args:
        kind: One of "manager", "detector", "fault", "scheduler" and "cause".
    """

    def check(value: str, info: ValidationInfo) -> str:
        if info.context and value not in info.context[kind]:
            raise ValueError(f"there is no such choice. {suggest_part(value, info.context[kind])}")
        return value

    field: Any = Field(json_schema_extra={"part": kind})
    field.metadata.append(AfterValidator(check))
    return field


def written(text: Any) -> Any:
    """Return a field whose default is given as a user would write it, such as "1s".

    The default is validated like a user's value, so the attribute gets the converted value.
    """
    return Field(default=text)


# A `Duration` is a text with a unit in the file, and whole nanoseconds in Python. It may be zero.
Duration = Annotated[
    int,
    BeforeValidator(_duration),
    PlainSerializer(format_duration, return_type=str),
    WithJsonSchema({"type": "string", "title": "duration", "examples": ["40ms", "1.5s", "10min"]}),
]
Period = Annotated[Duration, AfterValidator(_above_zero)]  # This is any duration above zero.
# `Strict` keeps pydantic from taking a text such as "3", or a boolean, for a number.
Integer = Annotated[int, Strict(), BeforeValidator(_whole)]
Count = Annotated[int, Strict(), Field(ge=1), BeforeValidator(_whole)]
Positive = Annotated[float, Strict(), Field(gt=0)]
NonNegative = Annotated[float, Strict(), Field(ge=0)]
Share = Annotated[float, Strict(), Field(ge=0, le=1)]
Name = Annotated[str, Field(min_length=1)]
# Each kind of range is written as [lowest, highest], or as one value that stands for both ends.
Range = Annotated[
    tuple[Positive, Positive],
    BeforeValidator(_pair, json_schema_input_type=Positive | tuple[Positive, Positive]),
    AfterValidator(_ordered),
]
PeriodRange = Annotated[
    tuple[Period, Period],
    BeforeValidator(_pair, json_schema_input_type=Period | tuple[Period, Period]),
    AfterValidator(_ordered),
]
DurationRange = Annotated[
    tuple[Duration, Duration],
    BeforeValidator(_pair, json_schema_input_type=Duration | tuple[Duration, Duration]),
    AfterValidator(_ordered),
]
ShareRange = Annotated[
    tuple[Share, Share],
    BeforeValidator(_pair, json_schema_input_type=Share | tuple[Share, Share]),
    AfterValidator(_ordered),
]
