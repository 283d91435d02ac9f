"""Probing the models of the visual cortex, and using them for inference and learning."""

from natstim.cortex.adaptation import adapt, divide_by_running_variance, standard_responses
from natstim.cortex.contour_statistics import contours
from natstim.cortex.gain_control import fit_gain_control, surround_suppression
from natstim.cortex.receptive_fields import fit_gabors, orientations
from natstim.cortex.scrambling import scrambled
from natstim.cortex.statistics import energy_correlations, kurtosis, log_cosh
from natstim.cortex.tuning_curves import tuning, without_gains
from natstim.cortex.updating import OnlineLearner, oriented_stimuli, with_stimuli
from natstim.models.neural.gabor import Gabors
from natstim.models.neural.sequences import from_eye_movements, from_frames
from natstim.restoration.denoising import denoise, estimate_noise, psnr

__all__ = [
    "Gabors",
    "OnlineLearner",
    "adapt",
    "contours",
    "denoise",
    "divide_by_running_variance",
    "energy_correlations",
    "estimate_noise",
    "fit_gabors",
    "fit_gain_control",
    "from_eye_movements",
    "from_frames",
    "kurtosis",
    "log_cosh",
    "orientations",
    "oriented_stimuli",
    "psnr",
    "scrambled",
    "standard_responses",
    "surround_suppression",
    "tuning",
    "with_stimuli",
    "without_gains",
]
