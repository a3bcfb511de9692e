"""The base of every group of options: frozen, strict about names, and brief about mistakes."""

import contextlib
import difflib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Self

import pydantic

Seed = Annotated[int, pydantic.Field(ge=0, lt=2**64)]


def unknown(kind: str, name: object, choices: Iterable[str]) -> ValueError:
    """The error for a name that is not among `choices`."""
    choices = list(choices)
    close = difflib.get_close_matches(str(name), choices, n=1, cutoff=0.7)
    hint = f"did you mean {close[0]!r}? " if close else ""
    return ValueError(f"unknown {kind} {name!r}: {hint}The choices are {', '.join(choices)}")


@contextlib.contextmanager
def within(place: object) -> Iterator[None]:
    """Says where a mistake is: in which file, or which of several things."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def check_names(given: Iterable[str], names: Collection[str]) -> None:
    for name in given:
        if name not in names:
            raise unknown("option", name, names)


def written_options(written: Mapping[Any, Any], names: Collection[str]) -> dict[str, Any]:
    """Options as a file has them: in any case, and with hyphens or underscores."""
    options = {str(key).lower().replace("-", "_"): value for key, value in written.items()}
    check_names(options, names)
    return options


class Settings(pydantic.BaseModel):
    """Options, each defined once: the command line and YAML files are derived from the fields."""

    model_config = pydantic.ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    if not TYPE_CHECKING:  # Type checkers derive a better signature from the fields.

        def __init__(self, /, **values: Any) -> None:
            check_names(values, type(self).model_fields)
            try:
                super().__init__(**values)
            except pydantic.ValidationError as error:
                raise ValueError(_first_mistake(error, values)) from None

    @classmethod
    def of(cls, config: Self | Mapping[str, Any] | None, /, **changes: Any) -> Self:
        """A function's `config` argument, with its keywords applied."""
        if isinstance(config, cls):
            return config.replace(**changes)
        if config is not None and not isinstance(config, Mapping):
            raise ValueError(f"config must be a {cls.__name__} or a dict, not {config!r:.60}")
        return cls(**{**(config or {}), **changes})

    @classmethod
    def take(cls, options: dict[str, Any]) -> dict[str, Any]:
        """Moves this group's own options out of a function's keywords."""
        return {name: options.pop(name) for name in cls.model_fields if name in options}

    def replace(self, **changes: Any) -> Self:
        """A copy with these changes, checked like a new one."""
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | changes)

    def resumed(self, given: Self, free: Collection[str] = ()) -> Self:
        """A saved run's options, with those that were given anew. Only `free` ones may differ."""
        changes = {name: getattr(given, name) for name in given.model_fields_set}
        for name, value in changes.items():
            if name not in free and value != getattr(self, name):
                raise ValueError(
                    f"cannot resume with {name}={value}: the run has {getattr(self, name)}"
                )
        return self.replace(**changes)


def _place(location: Sequence[int | str], value: Any) -> list[str]:
    """Pydantic's path to a mistake also names each branch of a union, which no user wrote."""
    parts = []
    for part in location:
        if isinstance(part, int):
            parts.append(f"[{part}]")
            value = value[part] if isinstance(value, list | tuple) and part < len(value) else None
        elif not parts or (isinstance(value, Mapping) and part in value):
            parts.append(f".{part}" if parts else part)
            value = value.get(part)
    return parts


def _first_mistake(error: pydantic.ValidationError, values: dict[str, Any]) -> str:
    """Of a union's mistakes, that of the branch which the value came nearest to."""
    mistakes = error.errors()
    mistake = max(
        (each for each in mistakes if each["loc"][:1] == mistakes[0]["loc"][:1]),
        key=lambda each: (len(_place(each["loc"], values)), not each["type"].endswith("_type")),
    )
    place = "".join(_place(mistake["loc"], values))
    if mistake["type"] == "value_error":
        cause = str(mistake["ctx"]["error"])
    elif mistake["type"] == "missing":
        cause = "a value is required"
    else:
        cause = f"{mistake['msg']}, not {mistake['input']!r:.60}"
    return f"{place}: {cause}" if place else cause
