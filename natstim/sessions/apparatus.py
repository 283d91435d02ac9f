"""What of a rig an observer can notice, from the record that goes with each attempt."""

import json
from typing import Any

from natstim.v1.session_pb2 import Setup

_NOTICED = ("encoding", "vsync", "dither", "width_cm", "distance_cm", "tones")


def apparatus_of(setup: Setup, with_gaze: bool) -> dict[str, Any]:
    """Trials are analysed together only if this is the same for them.

    What gives the gaze counts only `with_gaze`, in trials that control it.
    """
    rig = json.loads(setup.rig_json or "{}")
    calibration = json.loads(setup.calibration_json or "{}").get("id", "")
    screen = rig.get("found", {}).get("screen_size")
    return {name: rig.get(name) for name in _NOTICED} | {
        "calibration": calibration,
        "gamma": None if calibration else rig.get("gamma"),
        "resolution": "{}×{}".format(*screen) if screen else "",
        # Whole, since each start measures it anew.
        "refresh_hz": round(rig["refresh_hz"]) if rig.get("refresh_hz") else None,
        "gaze_source": (with_gaze and rig.get("gaze_source")) or "",
    }


def changes(before: Setup, now: Setup) -> list[str]:
    """Each as "gamma was 2.2, and is 1.8"."""
    with_gaze = bool(apparatus_of(before, True)["gaze_source"])
    old, new = apparatus_of(before, with_gaze), apparatus_of(now, with_gaze)

    def spell(value: Any) -> str:
        return "none" if value in (None, "") else str(value).lower()

    return [
        f"{name} was {spell(old[name])}, and is {spell(new[name])}"
        for name in old
        if old[name] != new[name]
    ]
