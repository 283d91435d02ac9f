"""Rebuild natstim/images/builtin from the packages that its CREDITS.md names.

apt-get download lomiri-wallpapers-16.04 && dpkg-deb -x lomiri-wallpapers-16.04_*.deb deb
pip install --no-deps --target wheel scikit-image
python tools/make_builtin_corpus.py deb/usr/share/backgrounds wheel/skimage/data
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from natstim.images import read_luminance
from natstim.images.corpus import BUILTIN_FOLDER

WALLPAPERS = ("aitzgorri", "life", "picosdeeuropa", "seeding", "sunset")
TEXTURES = ("grass", "gravel")
MAX_WIDTH = 800
# Levels 1% apart, much like a van Hateren image's, and few enough to compress well.
LOG_STEP = 0.01


def reduced(luminance: np.ndarray) -> np.ndarray:
    """Averaging blocks of light, as a coarser sensor would, also hides JPEG's artefacts."""
    factor = -(-luminance.shape[1] // MAX_WIDTH)
    rows, columns = (side // factor for side in luminance.shape)
    blocks = luminance[: rows * factor, : columns * factor].reshape(rows, factor, columns, factor)
    return blocks.mean(axis=(1, 3))


def main(backgrounds: Path, scikit_image_data: Path) -> None:
    sources = {name: next(backgrounds.glob(f"{name}_by_*.jpg")) for name in WALLPAPERS}
    sources |= {name: scikit_image_data / f"{name}.png" for name in TEXTURES}
    for name, source in sources.items():
        logs = np.log(np.maximum(reduced(read_luminance(source, "srgb")), 1 / 65535))
        codes = np.round(65535 * np.exp(np.round(logs / LOG_STEP) * LOG_STEP)).astype(np.uint16)
        Image.fromarray(codes).save(BUILTIN_FOLDER / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
