"""Statistical models of image patches: one registry, one way to fit, save and load."""

from natstim.models.base import Density, Features, Job, Model, Shuffle
from natstim.models.catalogue import MODELS, model_class, model_names
from natstim.models.coordinates import MAX_PATCH_SIZE
from natstim.models.fitting import ConvergenceWarning, fit
from natstim.models.storage import load

__all__ = [
    "MAX_PATCH_SIZE",
    "MODELS",
    "ConvergenceWarning",
    "Density",
    "Features",
    "Job",
    "Model",
    "Shuffle",
    "fit",
    "load",
    "model_class",
    "model_names",
]
