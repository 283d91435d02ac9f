"""The textures that observers saw, and a table of where each appeared."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from natstim.common.spreadsheets import write_table
from natstim.control.export.output import writing_folder
from natstim.control.export.selection import Selection
from natstim.sessions.texture_files import texture_file
from natstim.stimuli.output import save_linear_png

_ABOUT = ["subject", "session", "trial", "model", "patch_size", "condition", "size_deg", "contrast"]
_MARKS = ["simulated", "set_aside", "format_version"]


def write_stimuli(selection: Selection, path: Path, overwrite: bool) -> None:
    with writing_folder(path, overwrite) as root:
        (root / "textures").mkdir()
        columns = [*_ABOUT, "place", "source", "is_natural", "chosen", "png", "npy", *_MARKS]
        write_table(root / "stimuli.csv", columns, _save_and_list(selection, root))


def _save_and_list(selection: Selection, root: Path) -> Iterator[list[object]]:
    rows = selection.rows()
    while batch := list(islice(rows, 200)):
        shown = {digest for row in batch for digest in row["textures"].split("|")}
        new = [digest for digest in shown if not (root / texture_file(digest, "npy")).exists()]
        for digest, texture in zip(new, selection.logger.textures(new), strict=True):
            np.save(root / texture_file(digest, "npy"), texture)
            save_linear_png(root / texture_file(digest, "png"), texture)
        for row in batch:
            digests = row["textures"].split("|")
            sources = row["sources"].split("|", len(digests) - 1)
            for place, (digest, source) in enumerate(zip(digests, sources, strict=True)):
                is_option = row["judgement"] != "yes-no"
                if row["judgement"] == "natural":
                    is_natural = place == row["natural"]
                else:
                    is_yes = not is_option and place == row["natural"] == 0
                    is_natural = is_yes or source == "natural"
                yield [
                    *(row[name] for name in _ABOUT),
                    *(place, source, is_natural, is_option and place == row["response"]),
                    *(texture_file(digest, "png"), texture_file(digest, "npy")),
                    *(row[name] for name in _MARKS),
                ]
