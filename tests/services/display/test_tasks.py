"""Each task in a real window, with real keys and emulated boxes, read back frame by frame.

What should be seen is worked out here from the protocol's numbers, with none of the display's code.
"""

import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

from natstim.v1.session_pb2 import Answer
from tests.services.display.support import make_trial, xvfb

WIDTH, HEIGHT, SIDE, BLOCK, GAP = 320, 240, 16, 3, 10
RIG = {"vsync": False, "tones": False, "refresh_hz": 100, "gamma": 2}
BACKGROUND = 0.64
PAUSE, RAMP, HOLD, MASK, BETWEEN = 3, 2, 2, 2, 1
"""In frames."""


def degrees(pixels):
    """On the default rig: 30 cm wide, seen from 50 cm."""
    return 2 * math.degrees(math.atan(pixels / 2 * 30 / WIDTH / 50))


def case(task, alternatives, presses, answers, masked=False, confidence=0):
    timing = {"pause_ms": PAUSE, "ramp_ms": RAMP, "hold_ms": HOLD, "gap_ms": BETWEEN}
    timing = {key: 10 * frames for key, frames in (timing | {"mask_ms": MASK * masked}).items()}
    layout = {"size_deg": degrees(SIDE * BLOCK), "gap_deg": degrees(GAP), "background": BACKGROUND}
    trial = {"task": task, "alternatives": alternatives, "confidence": confidence, "timing": timing}
    return {"trial": trial | layout | {"shape": (SIDE, SIDE)}, "presses": presses, "gives": answers}


CASES = {
    "keyboard": [
        case("choice", 2, ["Right"], [1]),
        case("choice", 3, ["2", "Left"], [1, 0], masked=True, confidence=2),
        case("choice", 4, ["f", "4"], [2, 3], confidence=4),
        *(case("choice", count, [str(count)], [count - 1]) for count in range(5, 9)),
        case("intervals", 2, ["Left"], [0]),
        case("intervals", 2, ["Right", "3"], [1, 2], masked=True, confidence=4),
        case("oddity", 3, ["3", "1"], [2, 0], masked=True, confidence=4),
        case("abx", 2, ["Right"], [1], masked=True),
        case("yes-no", 2, ["Left", "6"], [0, 5], masked=True, confidence=6),
    ],
    "cedrus": [
        case("choice", 4, ["left"], [2]),
        case("intervals", 2, ["right"], [1]),
        case("oddity", 3, ["middle", "right"], [1, 3], masked=True, confidence=4),
        case("abx", 2, ["left"], [0]),
        case("yes-no", 2, ["right", "middle"], [1, 2], confidence=5),
    ],
    "responsepixx": [
        case("choice", 4, ["blue"], [3]),
        case("intervals", 2, ["green"], [0]),
        case("oddity", 3, ["white", "red"], [1, 3], masked=True, confidence=4),
        case("abx", 2, ["red"], [1]),
        case("yes-no", 2, ["green"], [0]),
    ],
}


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    (folder / "asked").write_bytes(pickle.dumps((RIG, CASES)))
    program = [sys.executable, "-m", "tests.services.display.window_trials", folder]
    with xvfb(f"{WIDTH}x{HEIGHT}") as server:
        subprocess.run(program, env=server.environment, check=True, timeout=200)
    return pickle.loads((folder / "seen").read_bytes())


def picture(textures=(), strength=1):
    """Textures in a centred grid of one row, or of two from four textures on."""
    light = np.full((HEIGHT, WIDTH), BACKGROUND)
    side, rows = SIDE * BLOCK, 1 + (len(textures) >= 4)
    columns = math.ceil(len(textures) / rows)
    for index, texture in enumerate(textures):
        row, column = divmod(index, columns)
        top = (HEIGHT - rows * side - (rows - 1) * GAP) // 2 + row * (side + GAP)
        left = (WIDTH - columns * side - (columns - 1) * GAP) // 2 + column * (side + GAP)
        blocks = np.kron(texture, np.ones((BLOCK, BLOCK)))
        light[top : top + side, left : left + side] += strength * (blocks - BACKGROUND)
    return 255 * np.sqrt(light)


def timed_frames(settings):
    _, textures = make_trial(**settings)
    count = len(textures) // (2 if settings["timing"]["mask_ms"] else 1)
    shown, masks = textures[:count], textures[count:]
    views = (
        [slice(None)] if settings["task"] == "choice" else [slice(n, n + 1) for n in range(count)]
    )
    ramp = [math.sin(math.pi / 2 * (frame + 0.5) / RAMP) ** 2 for frame in range(RAMP)]
    frames = []
    for view in views:
        frames += [picture()] * (BETWEEN if frames else PAUSE)
        frames += [picture(shown[view], strength) for strength in (*ramp, *[1] * HOLD, *ramp[::-1])]
        frames += [picture(masks[view])] * MASK * bool(masks)
    return frames


@pytest.mark.parametrize(
    ("device", "index"),
    [(device, index) for device, cases in CASES.items() for index in range(len(cases))],
)
def test_every_frame_is_as_asked_and_each_press_gives_its_option(device, index, seen):
    asked, (frames, answer) = CASES[device][index], seen[device][index]
    wanted = timed_frames(asked["trial"])
    for number, (frame, expected) in enumerate(zip(frames, wanted, strict=False)):
        assert abs(frame - expected).max() < 0.52, f"frame {number}"

    def kind(frame):
        """Text is darker than this background, and a texture is lighter in places."""
        blank = round(picture()[0, 0])
        return "texture" if frame.max() > blank else "text" if frame.min() < blank else "blank"

    question = "blank" if asked["trial"]["task"] == "choice" else "text"
    rating = ["text", "text", "blank"] * bool(asked["trial"]["confidence"])
    assert [kind(frame) for frame in frames[len(wanted) :]] == [
        question,
        question,
        "blank",
        *rating,
    ]

    answer = Answer.FromString(answer)
    assert [answer.response, *(later.option for later in answer.later_responses)] == asked["gives"]
    assert answer.HasField("response")
    assert answer.HasField("box_rt_ms") == (device != "keyboard")
    assert sum(step.frames for step in answer.steps[: -len(asked["gives"])]) == len(wanted)
