"""The names of the display's files that a backup holds."""

import re

from natstim.errors import InputError

ONSET_FILE, RIG_FILE = "onset.json", "rig.toml"
MEASUREMENT_FILES = (ONSET_FILE, "identity-table.json")


def is_calibration(name: str) -> bool:
    return bool(re.fullmatch(r"calibrations/[0-9A-Za-z-]{1,64}\.json", name))


def check_file_name(name: str) -> None:
    if name not in (*MEASUREMENT_FILES, RIG_FILE) and not is_calibration(name):
        raise InputError(f"{name!r:.100} is not one of the display's files.")
