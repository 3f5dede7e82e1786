"""The base class of every section of params.yaml, and readable messages for invalid ones."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
lazy from pydantic_core import ErrorDetails

from foldproof.utils.errors import InputError
from foldproof.utils.text import suggest_name


class Settings(BaseModel):
    """An immutable section of params.yaml, which refuses keys that it does not know."""

    model_config = ConfigDict(
        frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in values:
                if key not in known:
                    raise ValueError(f"unknown key '{key}'. {suggest_name(str(key), known)}")
        return values


def as_list(value: Any) -> Any:
    """Wrap a single value in a list, and return a list as it is."""
    return value if isinstance(value, list) else [value]


# A fraction strictly between 0 and 1.
Share = Annotated[float, Field(gt=0, lt=1)]
# A list of names, for which users may write a single name.
Names = Annotated[list[str], BeforeValidator(as_list)]


def validate_section[Section: Settings](kind: type[Section], values: Any, where: str) -> Section:
    """Validate one section of settings. `where` starts each line of the error message."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise InputError("\n".join(_describe_errors(error, values, where))) from None


def _describe_errors(error: ValidationError, values: Any, prefix: str) -> Iterator[str]:
    """Yield one line for each invalid key, which joins the alternatives that it could have been."""
    problems: dict[str, list[str]] = {}
    invalid_values = {}
    for details in error.errors():
        key = prefix + _key_path(values, details["loc"])
        problem = _describe_as_sentence(details)
        if problem is None:
            # What is left of pydantic's message says what was expected.
            problem = re.sub(r"^Input should be| or instance of \w+", "", details["msg"]).strip()
            invalid_values[key] = details["input"]
        problems.setdefault(key, []).append(problem)
    for key, alternatives in problems.items():
        text = ", or ".join(alternatives)
        if key in invalid_values:
            yield f"{key}: expected {text}; found {invalid_values[key]!r}."
        else:
            yield f"{key}: {text}"


def _describe_as_sentence(details: ErrorDetails) -> str | None:
    """Return the whole message for an error, or None if it is a plain wrong type or range."""
    context = details.get("ctx", {})
    match details["type"]:
        case "value_error":
            return str(context["error"])
        case "missing":
            return f"expected the key '{details['loc'][-1]}', found none. Add it."
        case "union_tag_not_found":
            return f"expected the key {context['discriminator']}, found none. Add it."
        case "union_tag_invalid":
            key = context["discriminator"].strip("'")
            choices = re.findall(r"'([^']+)'", context["expected_tags"])
            return f"unknown {key} '{context['tag']}'. {suggest_name(context['tag'], choices)}"
    return None


def _key_path(values: Any, location: tuple[int | str, ...]) -> str:
    """Return an error's location as ".key.0.key", without the steps that pydantic's unions add."""
    path = ""
    for step in location:
        is_index = isinstance(values, list) and isinstance(step, int)
        is_key = isinstance(values, dict) and step in values
        if is_index or is_key:
            values = values[step]
            path += f".{step}"
    return path
