"""`Settings`, the base of every group of settings that a user can change."""

import typing
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, ValidationError
from pydantic.fields import FieldInfo

from uno_env import UnoError
from uno_env.support.errors import choose, quoted, real_number, whole_number


def setting(default: float | None, low: float, high: float, meaning: str) -> Any:
    """Declare a numeric field of `Settings`: its default, its inclusive range and its help."""
    return Field(default=default, ge=low, le=high, description=meaning)


def checked_as(kind: Any) -> GetPydanticSchema:
    """Mark an `Annotated` type, so that pydantic checks its values as `kind` instead."""
    return GetPydanticSchema(lambda _, schema_of: schema_of(kind))


class Settings(BaseModel):
    """A frozen pydantic model that takes values as people type them, and raises `UnoError`.

    Names and `Literal` choices match whatever their case and separators, and a near miss gets a
    suggestion. A number with a range may be text, such as "1,000" or "1e6".

        class Mine(Settings):
            kl_weight: float = setting(0.05, 0, 10, "the weight of the KL penalty")
            schedule: Literal["linear", "constant"] = "linear"
    """

    model_config = ConfigDict(frozen=True, extra="forbid", protected_namespaces=())
    noun: ClassVar[str] = "setting"  # what error messages call any one field

    def __init__(self, /, **values: Any):
        fields = type(self).model_fields
        named = {choose(self.noun, key, fields): value for key, value in values.items()}
        if len(named) < len(values):
            raise UnoError(f"A {self.noun} is given twice, in two spellings. Remove one.")
        parsed = {name: _parse(self.label(name), fields[name], named[name]) for name in named}
        try:
            super().__init__(**parsed)
        except ValidationError as error:
            raise self._first_problem(error) from None

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        """Let a field that is given only a new default keep the range and help of its parent's."""
        for parent in cls.__bases__:
            for name, inherited in getattr(parent, "model_fields", {}).items():
                field = cls.model_fields[name]
                if field.description is None and not field.metadata:
                    field.description, field.metadata = inherited.description, inherited.metadata

    @classmethod
    def label(cls, name: str) -> str:
        """Return what error messages call the field `name`."""
        return name

    @classmethod
    def of_changes(cls, changes: Mapping[str, Any], others: Iterable[str] = ()) -> Self:
        """Return the defaults with `changes` checked and applied. Of two spellings, the later wins.

        `others` are further names to suggest for a misspelled key.
        """
        names = (*cls.model_fields, *others)
        return cls(**{choose(cls.noun, key, names): value for key, value in changes.items()})

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy with `changes` checked and applied."""
        return self.of_changes({**dict(self), **changes})

    def _first_problem(self, error: ValidationError) -> UnoError:
        problem = error.errors()[0]
        if problem["type"] == "value_error":  # a validator's own words
            return UnoError(str(problem["ctx"]["error"]))
        label = self.label(str(problem["loc"][0]))
        if problem["type"] == "missing":
            return UnoError(f"{label} must be given.")
        return UnoError(f"{label} cannot be {quoted(problem['input'])}. {problem['msg']}.")


def _parse(label: str, field: FieldInfo, value: Any) -> Any:
    """Check a choice or a number with a range. Any other value is left for pydantic to check."""
    if typing.get_origin(field.annotation) is Literal:
        choices = typing.get_args(field.annotation)
        is_text = all(isinstance(each, str) for each in choices)
        return choose(field.title or label, value, choices) if is_text else value
    ends = [
        getattr(each, end) for end in ("ge", "le") for each in field.metadata if hasattr(each, end)
    ]
    if len(ends) < 2 or value is field.default is None:
        return value
    is_whole = field.annotation in (int, int | None)
    return (whole_number if is_whole else real_number)(label, value, *ends)
