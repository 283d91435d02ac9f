"""The registry of models, and the families that are numbered: mec2, mec4, ..."""

import re

from natstim.common.registry import Registry
from natstim.errors import NotFoundError, describe_choices
from natstim.models.base import Model

MODELS: Registry[type[Model]] = Registry("model", "natstim.models", "natstim.models")
FAMILY_MARK = "K"


def model_names() -> list[str]:
    """Every model, with each family's usual members. Other members can be fitted too."""
    names = []
    for key in MODELS.names():
        if MODELS[key].numbers:
            stem = key.removesuffix(FAMILY_MARK)
            names += [f"{stem}{number}" for number in MODELS[key].usual_numbers]
        else:
            names.append(key)
    return names


def model_class(name: str) -> type[Model]:
    return resolve(name)[0]


def resolve(name: str) -> tuple[type[Model], int]:
    """The class that a name stands for, and its number within a family (otherwise 0)."""
    keys = MODELS.names()
    if name in keys and not MODELS[name].numbers:
        return MODELS[name], 0
    member = re.fullmatch(r"(.{1,100}?)(0|[1-9][0-9]{0,8})", str(name))
    if not member or member[1] + FAMILY_MARK not in keys:
        choices = describe_choices(str(name), model_names())
        raise NotFoundError(f"Unknown model {str(name)[:100]!r}. {choices}")
    family = MODELS[member[1] + FAMILY_MARK]
    if int(member[2]) not in family.numbers:
        first, last = family.numbers[0], family.numbers[-1]
        raise NotFoundError(
            f"Unknown model {name!r}. That family runs from {member[1]}{first} to "
            f"{member[1]}{last}."
        )
    return family, int(member[2])
