"""Stimuli as files: a picture, or arrays for NumPy and MATLAB."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from natstim.common.arrays import Array, check_whole
from natstim.common.files import check_new, writing
from natstim.common.mat_files import write_mat_file
from natstim.errors import InputError, check_choice
from natstim.stimuli.request import Request
from natstim.stimuli.stimulus import TILES, Stimulus

FORMAT_VERSION = 2
SUFFIXES = (".png", ".npz", ".mat")
MAX_TEXTURE_BYTES = 2**30
MAX_SCALE = 32

_PER_STIMULUS = ("natural", "seed", "set_seed", "log_densities", "pixel_hash", "sources")
_SHARED = (
    "corpus",
    "corpus_digest",
    "model_digest",
    "versions",
    "model_corpus_digest",
    "reference_digest",
)
# PNG's gAMA chunk, in hundred-thousandths: the values are linear.
_LINEAR_GAMMA = (100_000).to_bytes(4)

Variables = dict[str, Any]


def write_stimuli(
    path: Path,
    request: Request,
    count: int | None,
    make: Callable[[], Iterable[Stimulus]],
    scale: int = 1,
    overwrite: bool = False,
) -> Variables:
    """Check all that can be checked, and only then call `make`. Returns what was written.

    With a `count`, even of 1, each stimulus's values gain a leading axis.
    """
    suffix = check_choice("kind of file", path.suffix.lower(), SUFFIXES)
    check_new(path, overwrite)
    side = TILES * request.patch_size * check_whole("scale", scale, 1, MAX_SCALE)
    shape = request.alternatives, side, side
    most = MAX_TEXTURE_BYTES // (4 * int(np.prod(shape)))
    if not most:
        raise InputError(f"At this scale the textures pass {MAX_TEXTURE_BYTES:,} bytes. Lower it.")
    if (
        count is not None
        and check_whole("At this size, count", count, 1, most) > 1
        and suffix == ".png"
    ):
        raise InputError("A PNG holds one stimulus. Write several to a .npz or .mat file.")

    textures = np.empty((count or 1, *shape), np.float32)
    columns: dict[str, list[Any]] = {name: [] for name in _PER_STIMULUS}
    for number, stimulus in enumerate(make()):
        textures[number] = stimulus.textures.repeat(scale, axis=1).repeat(scale, axis=2)
        for name, column in columns.items():
            column.append(getattr(stimulus, name))
    variables: Variables = {"textures": textures, **columns}
    if count is None or suffix == ".png":
        variables = {name: values[0] for name, values in variables.items()}
    variables |= {name: getattr(stimulus, name) for name in _SHARED}
    variables |= {
        "format": FORMAT_VERSION,
        "model": request.model,
        "patch_size": request.patch_size,
        "condition": request.condition,
        "held_out": request.held_out,
        "scale": scale,
        "reference": request.reference,
        "morph": request.morph,
        "contrast": request.contrast,
    }
    with writing(path, overwrite, private=False) as scratch:
        {".png": _write_png, ".npz": _write_npz, ".mat": _write_mat}[suffix](scratch, variables)
    return variables


def _write_npz(path: Path, variables: Variables) -> None:
    # Given a name, NumPy would append ".npz" to ".NPZ".
    with path.open("wb") as file:
        np.savez(file, **variables)


def _write_mat(path: Path, variables: Variables) -> None:
    write_mat_file(path, variables | {"natural_from_1": np.add(variables["natural"], 1)})


def _write_png(path: Path, variables: Variables) -> None:
    """The textures from left to right, one patch apart, on black."""
    about = dict(variables)
    textures, gap = about.pop("textures"), about["patch_size"] * about["scale"]
    row = np.hstack(list(np.pad(textures, ((0, 0), (0, 0), (0, gap)))))[:, :-gap]
    save_linear_png(path, row, json.dumps(about))


def save_linear_png(file: BinaryIO | Path, luminance: Array, text: str = "") -> None:
    """Luminance from 0 to 1 as 16-bit grey. `text` goes in the PNG's text chunk "natstim"."""
    from PIL import Image, PngImagePlugin

    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", _LINEAR_GAMMA)
    if text:
        chunks.add_text("natstim", text)
    codes = np.rint(luminance * np.float64(65535)).astype(np.uint16)
    Image.fromarray(codes).save(file, "PNG", pnginfo=chunks)
