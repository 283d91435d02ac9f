"""What users stored with each release, which every later version must open.

This directory holds 0.1.0's files, and 0.2.0/ holds that release's. Each has its make.py.
"""

import zipfile
from pathlib import Path

FOLDER = Path(__file__).parent
DATABASE = FOLDER / "natstim.sqlite"
RELEASE_0_2 = FOLDER / "0.2.0"


def extract_release(name, directory):
    """Unpack 0.2.0's "data", "backup", "export" or "bundle", and return where it is."""
    with zipfile.ZipFile(RELEASE_0_2 / f"{name}.zip") as archive:
        archive.extractall(directory / name)
    return directory / name
