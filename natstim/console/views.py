"""The rig's messages and textures as the page wants them."""

import base64
import io
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from natstim.common.pages import for_browser
from natstim.control.rig import state_name
from natstim.rpc.display import BUSY_STATES, OCCUPIED_STATES
from natstim.v1.display_pb2 import Status
from natstim.v1.session_pb2 import SessionSummary

View = dict[str, Any]


def session_view(summary: SessionSummary) -> View:
    session = summary.session
    return {
        "id": session.id,
        "subject": session.subject,
        "protocol": session.protocol,
        "study": session.study,
        "simulated": session.simulated,
        "created": summary.created,
        "trials": summary.trials,
        "answered": summary.answered,
        "finished": summary.finished,
        "set_aside": summary.set_aside,
        "note": summary.note,
        "dropped_frames": summary.dropped_frames,
    }


def status_view(status: Status) -> View:
    summary = status.summary
    session = session_view(summary) | {
        "corpus": summary.session.corpus,
        "seed": summary.session.seed,
        "broken_fixations": summary.broken_fixations,
        "factors": list(summary.factor_names),
    }
    return {
        "state": state_name(status),
        "busy": status.state in BUSY_STATES,
        "occupied": status.state in OCCUPIED_STATES,
        "reason": status.reason,
        "awaiting_observer": status.awaiting_observer,
        "simulated": status.simulated,
        "rig": status.rig,
        "session": session if summary.session.id else None,
        "resumed_after": status.resumed_after,
        "seconds_left": (summary.trials - summary.answered) * status.seconds_per_trial,
        "trial": status.trial.number,
    }


def texture_labels(sources: Iterable[str]) -> list[str]:
    """What each texture is: "natural", a model, a file or "mask"."""
    return [source.split(":", 1)[-1] for source in sources]


def pictures(textures: Iterable[NDArray[np.float32]]) -> list[str]:
    """Each as a data URL, since the browser's own requests for images would carry no key."""
    urls = []
    for texture in textures:
        png = io.BytesIO()
        Image.fromarray(for_browser(texture)).save(png, "PNG")
        urls.append(f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}")
    return urls
