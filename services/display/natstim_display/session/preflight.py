"""Whether a rig can run trials as they are asked for, and how it will show them."""

from collections.abc import Sequence
from dataclasses import replace

from natstim.errors import InputError, check_range
from natstim.experiment.wording import Text
from natstim.sessions.textures import MAX_TEXTURE_SIDE
from natstim.sessions.validation import check_presentation
from natstim.v1 import display_pb2 as pb
from natstim.v1.session_pb2 import Place, Presentation
from natstim_display.apparatus import Apparatus
from natstim_display.responses import ResponseDevice
from natstim_display.simulation.buttons import SimulatedButtons
from natstim_display.trial.layout import Size
from natstim_display.trial.rounding import check_durations, check_sizes
from natstim_display.trial.timeline import Timeline

_NOTICES = (
    *("correct", "wrong", "too_slow", "broken_fixation", "waiting", "farewell"),
    *("paused_by_observer", "paused_by_experimenter", "device_lost", "device_back"),
)


def plan_checked(
    apparatus: Apparatus,
    text: Text,
    presentation: Presentation,
    sizes: Sequence[Size],
    jitter_ms: float = 0,
    right: int | None = None,
    rate_is_known: bool = True,
) -> Timeline:
    """Plan a trial. Raises `InputError` if this rig cannot show it as it is asked for."""
    planner = apparatus.planner(text)
    check_sizes(presentation, sizes, planner.geometry)
    timeline = planner.plan(presentation, sizes, jitter_ms, right)
    if timeline.needs_gaze and not apparatus.gaze:
        raise InputError(
            "These trials check the observer's fixation, but the rig has no eye tracker. Add a "
            '[gaze] table to the rig file; source = "mouse" will do for piloting.'
        )
    if rate_is_known:
        check_durations(presentation, planner.hz)
        apparatus.markers.check_codes(timeline)
    return timeline


def check_shapes(
    apparatus: Apparatus, shapes: Sequence[pb.TrialShape], text: Text, rate_is_known: bool = True
) -> list[Timeline]:
    """Touches no device, so any thread may call it while a session runs."""
    planner, timelines = apparatus.planner(text), []
    for notice in filter(None, (getattr(text, key) for key in _NOTICES)):
        apparatus.typeset(notice)
    prompts = set()
    for shape in shapes:
        sizes = _sizes(shape)
        timeline = plan_checked(
            apparatus, text, shape.presentation, sizes, rate_is_known=rate_is_known
        )
        question = timeline.question.step.question
        prompts |= {planner.prompt(message, question) for message in ("", *shape.messages)}
        timelines.append(timeline)
    for prompt in prompts:
        apparatus.typeset(prompt)
    return timelines


def take_rig(apparatus: Apparatus, shapes: Sequence[pb.TrialShape], text: Text, demo: bool) -> None:
    """Check everything, and leave the screen open. On failure, it is released."""
    check_rig(apparatus, shapes, text, demo)
    try:
        apparatus.take_screen(demo)
        apparatus.check_calibration()
        check_shapes(apparatus, shapes, text)
    except BaseException:
        apparatus.release_screen()
        raise


def check_rig(
    apparatus: Apparatus, shapes: Sequence[pb.TrialShape], text: Text, demo: bool
) -> None:
    """Everything that can be known without covering the screen."""
    apparatus.find_screen()
    apparatus.responses.connect()
    timelines = check_shapes(apparatus, shapes, text, rate_is_known=False)
    apparatus.check_calibration(rate_is_known=False)
    if not demo and any(shape.presentation.HasField("feedback") for shape in shapes):
        apparatus.check_sound()
    apparatus.connect_recorders(any(timeline.needs_gaze for timeline in timelines))


def previews(
    apparatus: Apparatus, shapes: Sequence[pb.TrialShape], text: Text
) -> pb.PreflightResponse:
    """How each trial would be shown, however far it is rounded."""
    planner = apparatus.planner(text)
    if not planner.responses.all_buttons:
        # A pad tells its buttons only once it is connected, so numbers stand in for them.
        numbered: ResponseDevice = SimulatedButtons(apparatus.settings, apparatus.clock)
        planner = replace(planner, responses=numbered)
    geometry = planner.geometry
    reply = pb.PreflightResponse(
        refresh_hz=planner.hz,
        pixels_per_degree=geometry.pixels(1),
        width_deg=geometry.degrees(geometry.width),
        height_deg=geometry.degrees(geometry.height),
    )
    for shape in shapes:
        preview = reply.previews.add()
        for step in planner.plan(shape.presentation, _sizes(shape)).steps:
            items = preview.steps.add(name=step.step.name, frames=step.length, text=step.text).items
            for item, box in zip(step.step.items, step.boxes, strict=True):
                x_deg, y_deg = geometry.centre_of(box)
                items.add(
                    texture=item.texture,
                    place=Place(x_deg=x_deg, y_deg=y_deg),
                    width_deg=geometry.degrees(box.width),
                    height_deg=geometry.degrees(box.height),
                )
    return reply


def _sizes(shape: pb.TrialShape) -> list[Size]:
    """A shape comes straight from a caller, and has not been through the logger's checks."""
    textures, _ = check_presentation(shape.presentation.SerializeToString())
    if textures > len(shape.sizes):
        raise InputError(f"A trial shows {textures} textures, but has {len(shape.sizes)}.")
    sizes = [Size(size.height, size.width) for size in shape.sizes]
    for side in (side for size in sizes for side in size):
        check_range("A texture's side", side, 1, MAX_TEXTURE_SIDE)
    return sizes
