"""Exchanging the display's calibrations and settings with the logger, whose backups hold them."""

from contextlib import suppress

from natstim.common.files import writing
from natstim.rpc.logger import LoggerClient
from natstim.sessions.display_files import (
    MEASUREMENT_FILES,
    RIG_FILE,
    check_file_name,
    is_calibration,
)
from natstim.v1.session_pb2 import DisplayFile
from natstim_display.apparatus import Apparatus

RESTORED_RIG_FILE = "restored-rig.toml"


def sync_files(apparatus: Apparatus, logger: LoggerClient) -> list[str]:
    """Return the paths of the files that were written from a restored backup."""
    files, written = _read_files(apparatus), []
    for file in logger.sync_display_files(files):
        check_file_name(file.name)
        # The rig file is the user's own, so its copy is only offered.
        is_rig_file = file.name == RIG_FILE
        path = apparatus.data / (RESTORED_RIG_FILE if is_rig_file else file.name)
        if file not in files and (is_rig_file or not path.exists()):
            with writing(path) as temporary_path:
                temporary_path.write_bytes(file.content)
            written.append(str(path))
    if written:
        apparatus.onsets.reload()
        logger.sync_display_files(_read_files(apparatus))
    return written


def _read_files(apparatus: Apparatus) -> list[DisplayFile]:
    data = apparatus.data
    names = (path.relative_to(data).as_posix() for path in data.glob("calibrations/*"))
    paths = {name: data / name for name in (*filter(is_calibration, names), *MEASUREMENT_FILES)}
    if apparatus.rig_file:
        paths[RIG_FILE] = apparatus.rig_file
    files = []
    for name, path in paths.items():
        with suppress(FileNotFoundError):
            files.append(DisplayFile(name=name, content=path.read_bytes()))
    return files
