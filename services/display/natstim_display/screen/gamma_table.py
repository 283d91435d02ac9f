"""The graphics card's gamma table, on X11: set to identity, and put back bit for bit."""

import json
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, cast, get_args

from natstim.common.files import writing
from natstim.errors import DeviceError, StorageError
from natstim_display.screen.x_server import Table, x_server
from natstim_display.settings import IdentityTable

FORMAT_VERSION = 1
IDENTITY_TABLES: tuple[IdentityTable, ...] = get_args(IdentityTable)


def identity(size: int, name: IdentityTable) -> Table:
    """Drivers cut 16-bit entries down in different ways, so no one ramp leaves all cards alone."""
    first, last = {
        "full": (0, 65535),
        # Midway between "full" and "i/256": right whichever way the kernel rounds it to 8 bits.
        "halfway": (0, 65407),
        "i/256": (0, 65535 * 255 / 256),
        "i/n": (0, 65535 * (size - 1) / size),
        "(i+1)/n": (65535 / size, 65535),
    }[name]
    return [[math.floor(first + (last - first) * at / (size - 1) + 0.5) for at in range(size)]] * 3


class GammaTables:
    """The original waits in a file, so that the next start can restore it after a kill."""

    def __init__(self, data: Path) -> None:
        self._original, self._proven = data / "gamma-table.json", data / "identity-table.json"

    def choose(self, renderer: str) -> IdentityTable:
        """The ramp that was proven on this card, or else the likeliest for its maker."""
        proven = _read(self._proven)
        if proven and proven.get("renderer") == renderer and proven["table"] in IDENTITY_TABLES:
            return cast(IdentityTable, proven["table"])
        return "halfway" if "intel" in renderer.lower() else "full"

    def keep(self, renderer: str, name: IdentityTable) -> None:
        _write(self._proven, renderer=renderer, table=name)

    def set_identity(self, crtc: int, name: IdentityTable) -> bool:
        """Returns whether the card now holds it."""
        display = os.environ["DISPLAY"]
        with x_server(display) as server:
            original = server.gamma(crtc)
            # Xwayland keeps a table, but the compositor never loads it.
            if len(original[0]) < 2 or server.is_behind_wayland():
                return False
            if not self._original.exists():
                _write(self._original, display=display, crtc=crtc, table=original)
            server.set_gamma(crtc, ramp := identity(len(original[0]), name))
            return server.gamma(crtc) == ramp

    def restore(self) -> None:
        if not (record := _read(self._original)):
            return
        ours = [identity(len(record["table"][0]), name) for name in IDENTITY_TABLES]
        # An X server that has ended took the table with it.
        with suppress(DeviceError), x_server(record["display"]) as server:
            # Any other table was loaded later, by someone who meant it.
            if server.gamma(record["crtc"]) in ours:
                server.set_gamma(record["crtc"], record["table"])
        self._original.unlink()


def _read(path: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    with suppress(ValueError, KeyError, TypeError):
        record: dict[str, Any] = json.loads(path.read_bytes())
        if record["version"] <= FORMAT_VERSION and record["table"]:
            return record
    raise StorageError(f"{path} is damaged, or from a newer natstim. Upgrade, or delete it.")


def _write(path: Path, **fields: object) -> None:
    with writing(path) as scratch:
        scratch.write_text(json.dumps({"version": FORMAT_VERSION, **fields}))
