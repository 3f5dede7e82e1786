"""The base of every typed section of params.yaml."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from foldproof.utils.errors import InputError
from foldproof.utils.text import suggest_name


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                raise ValueError(f"unknown key '{key}'. {suggest_name(str(key), known)}")
        return given


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Share = Annotated[float, Field(gt=0, lt=1)]
Names = Annotated[list[str], BeforeValidator(as_list)]


def validate_section[Section: Settings](kind: type[Section], given: Any, where: str) -> Section:
    """Validate one section of settings. `where` starts each line of the error message."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InputError("\n".join(_describe(error, given, where))) from None


def _describe(error: ValidationError, given: Any, prefix: str) -> Iterator[str]:
    problems: dict[str, list[str]] = {}
    found = {}
    for each in error.errors():
        context, place = each.get("ctx", {}), prefix + _path_in(given, each["loc"])
        if each["type"] == "value_error":
            problem = str(context["error"])
        elif each["type"] == "missing":
            problem = f"expected the key '{each['loc'][-1]}', found none. Add it."
        elif each["type"] == "union_tag_not_found":
            problem = f"expected the key {context['discriminator']}, found none. Add it."
        elif each["type"] == "union_tag_invalid":
            tags = re.findall(r"'([^']+)'", context["expected_tags"])
            what = context["discriminator"].strip("'")
            problem = f"unknown {what} '{context['tag']}'. {suggest_name(context['tag'], tags)}"
        else:
            problem = re.sub(r"^Input should be| or instance of \w+", "", each["msg"]).strip()
            found[place] = each["input"]
        problems.setdefault(place, []).append(problem)
    for place, texts in problems.items():
        joined = ", or ".join(texts)
        yield f"{place}: " + (
            f"expected {joined}; found {found[place]!r}." if place in found else joined
        )


def _path_in(given: Any, steps: tuple[int | str, ...]) -> str:
    """The steps that are keys of the user's file; pydantic adds those of its unions."""
    path = ""
    for step in steps:
        in_list = isinstance(given, list) and isinstance(step, int)
        if in_list or (isinstance(given, dict) and step in given):
            given, path = given[step], f"{path}.{step}"
    return path
