"""A simulated observer that looks at pixels, learns from feedback and errs as people do."""

from natstim.observer.learning import Traits
from natstim.observer.observer import Observer

__all__ = ["Observer", "Traits"]
