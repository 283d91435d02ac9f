"""A protocol's trial as this rig's screen will show it, and the session's length."""

from natstim.console.experiments import Experiments
from natstim.console.jobs import Job
from natstim.console.problems import problem_view
from natstim.console.views import View, pictures, texture_labels
from natstim.control.preparation import SessionPlan, select_corpus
from natstim.control.rig import Rig
from natstim.control.session_fits import SessionFits
from natstim.control.sources import ModelTextures, PictureTextures, TextureSource
from natstim.errors import NatstimError, check_range
from natstim.experiment.phases import TEST
from natstim.experiment.plan import estimate_seconds
from natstim.experiment.study import Study
from natstim.sessions.textures import unpack_texture
from natstim.v1.display_pb2 import StepPreview
from natstim.v1.session_pb2 import Session, Step

SEED = 0


class Previews:
    def __init__(self, rig: Rig, experiments: Experiments) -> None:
        self._rig, self._experiments = rig, experiments

    def preview(self, job: Job, protocol: str, place: int = 1) -> View:
        """The first test trial. For a study, `place` says of which session, as listed."""
        stimgen, chosen = self._rig.stimgen, self._experiments.load(protocol)
        if isinstance(chosen, Study):
            check_range("The session", place, 1, len(chosen.protocols))
            chosen = chosen.protocols[place - 1]
        corpus = "" if chosen.table else select_corpus(stimgen, chosen, "").name
        fits = SessionFits(stimgen, self._rig.logger, corpus)
        chosen = chosen.with_corpus(corpus).check_names(fits.check_requests)
        plan = SessionPlan(stimgen, self._rig.display, fits, chosen, SEED, progress=job.progress)
        planned = next((each for each in plan.trials if each.phase == TEST), plan.trials[0])
        screen = plan.preview(planned)

        # A source of this trial alone, so that only its model is fitted.
        source: TextureSource = (
            PictureTextures(plan.compiler, [planned], chosen.table, screen.pixels_per_degree)
            if chosen.table
            else ModelTextures(plan.compiler, [planned], stimgen, SEED, fits)
        )
        source.get_ready(Session(), job.progress)
        trial, textures = next(source.trials())

        asked = plan.compiler.shapes_of(planned, [])[0].presentation
        steps = {step.name: step for step in (*asked.steps, asked.feedback.repeat)}
        rule = plan.protocol.adaptive if planned.adaptive else None
        return {
            "name": chosen.name,
            "obstacle": _obstacle(plan),
            "trials": sum(not each.spare for each in plan.trials),
            "seconds": estimate_seconds(plan.protocol, plan.trials),
            "refresh_hz": screen.refresh_hz,
            "pixels_per_degree": screen.pixels_per_degree,
            "width_deg": screen.width_deg,
            "height_deg": screen.height_deg,
            "background": asked.background,
            "factors": plan.compiler.factors(planned),
            "track": rule and {"setting": rule.vary, "levels": rule.levels},
            "pictures": pictures(map(unpack_texture, textures)),
            "labels": texture_labels(trial.sources),
            "steps": [
                _step(shown, steps[shown.name], shown.name == asked.feedback.repeat.name)
                for shown in screen.previews[0].steps
                if shown.frames or not shown.HasField("frames")
            ],
        }


def _obstacle(plan: SessionPlan) -> View | None:
    """Why the display would refuse the session, as for a size that it cannot come near."""
    try:
        plan.check_screen()
    except NatstimError as error:
        return problem_view(error)
    return None


def _step(shown: StepPreview, asked: Step, after_error: bool) -> View:
    timed = shown.HasField("frames")
    return {
        "name": shown.name,
        "text": shown.text,
        "frames": shown.frames if timed else None,
        "asked_ms": asked.duration_ms + 2 * asked.ramp_ms if timed else None,
        "until": "the answer" if asked.HasField("question") else "the gaze has settled",
        "after_error": after_error,
        "fixation_deg": asked.fixation_deg,
        "items": [
            {
                "texture": item.texture,
                "x": item.place.x_deg,
                "y": item.place.y_deg,
                "width": item.width_deg,
                "height": item.height_deg,
            }
            for item in shown.items
        ],
    }
