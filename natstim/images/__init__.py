"""Folders of photographs, and the patches of log luminance drawn from them."""

from natstim.images.corpus import MAX_VALUES, Corpus
from natstim.images.picture import read_luminance

__all__ = ["MAX_VALUES", "Corpus", "read_luminance"]
