"""What Gerhard, Wichmann and Bethge (2013) published: Table 2, and the order of Table 1."""

import re

import pandas as pd

FOURIER_MODELS = ("ips", "gps")
"""They have no likelihood."""

SIZES = (3, 4, 5, 8)
COMPARED_SIZES = (3, 4, 5)
"""Those that every model had in Experiment 1."""
_TABLE_2 = {
    "rnd": (480, (92.1, 98.3, 98.3)),
    "ica": (480, (92.7, 94.6, 94.4)),
    "l2": (480, (62.6, 72.8, 77.9)),
    "lp": (480, (55.2, 69.2, 77.5)),
    "mec2": (360, (52.8, 65.0, 75.8, 90.3)),
    "mec4": (360, (53.3, 60.8, 72.8, 88.1)),
    "mec8": (360, (50.0, 63.3, 63.6, 81.1)),
    "mec16": (360, (49.4, 55.8, 61.7, 73.6)),
    "ips": (480, (71.3, 88.1, 92.7)),
    "gps": (480, (59.7, 73.8, 84.4)),
}
_BY_LIKELIHOOD = ("rnd", "ica", "l2", "lp")


def human_results() -> pd.DataFrame:
    """Table 2: `model`, `patch_size`, `percent_correct` and `trials` in Experiment 1.

    Two alternatives, timed viewing, unperturbed van Hateren patches; 16 observers, 12 for MEC.
    """
    rows = [
        (model, size, percent, trials)
        for model, (trials, percents) in _TABLE_2.items()
        for size, percent in zip(SIZES, percents, strict=False)
    ]
    return pd.DataFrame(rows, columns=["model", "patch_size", "percent_correct", "trials"])


def likelihood_place(model: str) -> int | None:
    """Larger for a model that Table 1 gives a higher likelihood; None for one it does not rank."""
    if model in _BY_LIKELIHOOD:
        return _BY_LIKELIHOOD.index(model)
    clusters = re.fullmatch(r"mec(\d{1,4})", model)
    return len(_BY_LIKELIHOOD) + int(clusters[1]) if clusters else None


def is_paper_model(model: str) -> bool:
    return model in FOURIER_MODELS or likelihood_place(model) is not None


def model_order(model: str) -> tuple[int, int, str]:
    """A sort key: by rising likelihood, then the Fourier models, then the rest by name."""
    if (place := likelihood_place(model)) is not None:
        return 0, place, model
    return (1, FOURIER_MODELS.index(model), model) if model in FOURIER_MODELS else (2, 0, model)
