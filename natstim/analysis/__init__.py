"""The analysis of a trial table, as DataFrames and as a report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["PsychometricFit", "Results", "fit_psychometric", "read_trials"]

if TYPE_CHECKING:
    from natstim.analysis.psychometric import PsychometricFit, fit_psychometric
    from natstim.analysis.results import Results
    from natstim.analysis.trials import read_trials

# Imported on first use, so that an export, which needs only the columns, does not wait for pandas.
_MODULES = {
    "PsychometricFit": "psychometric",
    "Results": "results",
    "fit_psychometric": "psychometric",
    "read_trials": "trials",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
