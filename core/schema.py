"""Building blocks for the tables of a TOML file, validated by pydantic."""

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

_LONGEST_NS = 2**60  # 36 years: sums of a few durations still fit in 64 bits


class Table(BaseModel):
    """A frozen TOML table. The key `period` holds "40ms"; the attribute is `period_ns`."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
        alias_generator=lambda name: name.removesuffix("_ns"),
    )


def _duration(value: object) -> int:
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
    if isinstance(value, list | tuple) and len(value) != 2:
        raise ValueError("give one value, or a range as [lowest, highest].")
    return value if isinstance(value, list | tuple) else (value, value)


def _ordered(pair: tuple[T, T]) -> tuple[T, T]:
    if pair[0] > pair[1]:
        raise ValueError("a range is [lowest, highest]. Swap the two values.")
    return pair


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def one_of(*choices: str) -> AfterValidator:
    """Restricts a string to `choices`, and suggests the nearest for any other."""

    def check(value: str) -> str:
        if value not in choices:
            raise ValueError(f"there is no such choice. {suggest(value, choices)}")
        return value

    return AfterValidator(check)


def choice(default: str, choices: Any) -> Any:
    """The field of a key whose value is one of the names in `choices`."""
    field: Any = Field(default, json_schema_extra={"enum": list(choices)})
    field.metadata.append(one_of(*choices))
    return field


def part_name(kind: str) -> Any:
    """Restricts a string to the names of one kind of part, such as "scheduler".

    Plug-ins add names, so those come with each validation, as its context.
    """

    def check(value: str, info: ValidationInfo) -> str:
        if info.context and value not in info.context[kind]:
            raise ValueError(f"there is no such choice. {suggest_part(value, info.context[kind])}")
        return value

    field: Any = Field(json_schema_extra={"part": kind})
    field.metadata.append(AfterValidator(check))
    return field


def written(text: Any) -> Any:
    """A default as a user would write it, such as "1s"."""
    return Field(default=text)


Duration = Annotated[
    int,
    BeforeValidator(_duration),
    PlainSerializer(format_duration, return_type=str),
    WithJsonSchema({"type": "string", "title": "duration", "examples": ["40ms", "1.5s", "10min"]}),
]
Period = Annotated[Duration, AfterValidator(_above_zero)]
Integer = Annotated[int, Strict(), BeforeValidator(_whole)]
Count = Annotated[int, Strict(), Field(ge=1), BeforeValidator(_whole)]
Positive = Annotated[float, Strict(), Field(gt=0)]
NonNegative = Annotated[float, Strict(), Field(ge=0)]
Share = Annotated[float, Strict(), Field(ge=0, le=1)]
Name = Annotated[str, Field(min_length=1)]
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
