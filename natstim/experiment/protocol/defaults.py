"""A protocol's defaults that follow from its other keys."""

from typing import Any

from natstim.experiment.design import HARDER_WHEN_HIGHER
from natstim.experiment.tasks import TASKS

FIXATION_DEG = 0.3
"""The default mark where the observer has to hold the gaze."""
NEED_FIXATION = ("eccentricity_deg", "window_deg")
INDEPENDENT = "independent"


def with_defaults(given: Any) -> Any:
    """Malformed values pass on to their errors."""
    if not isinstance(given, dict):
        return given
    values = dict(given)

    def table(name: str) -> dict[str, Any]:
        return found if isinstance(found := values.get(name, {}), dict) else {}

    def default(name: str, key: str, value: object) -> None:
        if isinstance(values.get(name, {}), dict):
            values[name] = {key: value} | table(name)

    if isinstance(task := values.get("task"), str):
        values.setdefault("alternatives", TASKS[task.strip().lower()].alternatives[0])
    tracked = str(table("adaptive").get("vary", "")).strip().lower()
    if tracked:
        default("order", "models", "interleaved")
        default("adaptive", "easier", "lower" if tracked in HARDER_WHEN_HIGHER else "higher")
    varied = (tracked, *map(str.lower, table("vary")))
    fixed = table("layout") | table("fixation")
    if any(name in varied or fixed.get(name) for name in NEED_FIXATION):
        default("layout", "fixation_deg", FIXATION_DEG)
    if values.get("stimuli"):
        values.setdefault("trials_per_cell", 1)
        default("layout", "scaling", "smooth")
    elif "morph" in varied or values.get("morph", 1) != 1:
        # A morph keeps natural tiles, of whose parts the model's tiles must hold no copies.
        values.setdefault("conditions", [INDEPENDENT])
    return values
