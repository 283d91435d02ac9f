"""Statistical models of natural images, textures matched to them, and experiments on people."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0.dev0"
__all__ = [
    "Corpus",
    "Estimator",
    "NatstimError",
    "Rig",
    "StimgenClient",
    "fit",
    "import_samples",
    "load",
]

if TYPE_CHECKING:
    from natstim.control.rig import Rig
    from natstim.errors import NatstimError
    from natstim.estimator import Estimator
    from natstim.images import Corpus
    from natstim.models import fit, load
    from natstim.rpc.stimgen import StimgenClient
    from natstim.stimuli.importing import import_samples

# Imported on first use, so that `natstim --help` and a gRPC client do not wait for scipy.
_HOMES = {
    "Corpus": "natstim.images",
    "Estimator": "natstim.estimator",
    "NatstimError": "natstim.errors",
    "Rig": "natstim.control.rig",
    "StimgenClient": "natstim.rpc.stimgen",
    "fit": "natstim.models",
    "import_samples": "natstim.stimuli.importing",
    "load": "natstim.models",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'natstim' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
