"""What the observer meets around a trial's steps: messages before them, and feedback after."""

from collections.abc import Sequence
from itertools import takewhile

from natstim.errors import DeviceError
from natstim.experiment import markers
from natstim.experiment.wording import Text
from natstim.v1.session_pb2 import Answer, Marker, Trial
from natstim_display.apparatus import Apparatus
from natstim_display.devices.speaker import TONE_SECONDS
from natstim_display.screen.scenes import Scene
from natstim_display.session.control import SessionControl
from natstim_display.session.frame_driver import FrameDriver
from natstim_display.session.player import Player
from natstim_display.session.preflight import plan_checked
from natstim_display.trial import events
from natstim_display.trial.layout import Size
from natstim_display.trial.pictures import Luminance, text_picture, texture_picture

_DEAF_SECONDS = 0.25
"""So that an answer pressed twice does not skip the message after it."""
_WORD_SECONDS = 0.4
_NOTICE_SECONDS = 1.0
_MESSAGE_SLOT = -1


class TrialPresenter:
    """Any method that waits raises `Interrupted`, or `DeviceError` if a device is unplugged."""

    def __init__(self, apparatus: Apparatus, control: SessionControl, text: Text) -> None:
        self._apparatus, self._control, self._text = apparatus, control, text
        self._screen, self._clock = apparatus.screen, apparatus.clock
        self._publish = apparatus.events.publish
        self.driver = FrameDriver(apparatus, control)
        self._tones = apparatus.has_tones()
        self._blank = Scene()
        self._quiet_at: float | None = None
        self._discarded = apparatus.responses.discarded_bytes
        self._buttons: Sequence[str] = ()
        self._legend = ""
        self._explained: tuple[set[str], str] = set(), ""

    @property
    def has_new_buttons(self) -> bool:
        """Whether the loaded trial's buttons, or what they mean, differ from the last prompt's."""
        buttons, legend = self._explained
        is_unsaid = self._legend != legend and self._legend not in self.timeline.question.text
        return set(self._buttons) != buttons or is_unsaid

    def load(self, trial: Trial, textures: Sequence[Luminance]) -> None:
        """Do all the work that must not fall within the trial."""
        sizes = [Size(*texture.shape) for texture in textures]
        right = trial.natural if trial.HasField("natural") else None
        self.timeline = plan_checked(
            self._apparatus, self._text, trial.presentation, sizes, trial.jitter_ms, right
        )
        self._blank = self.timeline.blank
        self._buttons = list(self.timeline.question.choices)
        question = self.timeline.question.step.question
        self._legend = self._apparatus.planner(self._text).legend(question)
        for slot, picture in enumerate(self.timeline.pictures):
            if isinstance(picture, str):
                self._upload_text(picture, slot)
            else:
                self._screen.upload(slot, texture_picture(picture, textures))

    def say(self, text: str) -> None:
        self.driver.show(self._page(text))

    def notice(self, text: str, seconds: float = _NOTICE_SECONDS) -> None:
        if text:
            self.driver.hold(self._page(text), round(seconds * self._screen.hz))

    def clear(self) -> None:
        self.driver.show(self._blank)

    def prompt(self, message: str) -> None:
        """Show a message, and which button means what, until one is pressed."""
        question = self.timeline.question.step.question
        self.notice(self._apparatus.planner(self._text).prompt(message, question), _DEAF_SECONDS)
        self._explained = set(self._buttons), self._legend
        self._control.post(awaiting_observer=True)
        self._publish(events.MessageShown(self._buttons))
        try:
            while not self.pressed_to_go_on():
                self.driver.check_command()
                self.driver.show(self._screen.scene)
        finally:
            self._control.post(awaiting_observer=False)

    def pressed_to_go_on(self) -> bool:
        keys = self.driver.take_keys()
        presses = self._apparatus.responses.poll(keys)
        return "space" in keys or any(press.button in self._buttons for press in presses)

    def get_ready(self) -> None:
        """Blank the screen, check the devices, and wait until the last tone will end in time."""
        timeline = self.timeline
        if self._screen.scene != self._blank:
            self.clear()
        self._apparatus.connect_recorders(timeline.needs_gaze)
        if self._quiet_at is not None:
            before = takewhile(lambda step: not step.boxes, timeline.steps)
            lead = (sum(step.length or 0 for step in before) - 3) / timeline.hz
            self._clock.sleep(self._quiet_at - max(0, lead) - self._clock.now())
            if lead <= 0:
                self._apparatus.speaker.rest()
        self.driver.poll()

    def reconnect(self) -> None:
        """A box that still works is left alone, since connecting it anew takes time."""
        try:
            self._apparatus.responses.poll(())
        except DeviceError:
            self._apparatus.responses.connect()
        self._apparatus.connect_recorders(self.timeline.needs_gaze)

    def present(self) -> Answer:
        """Show the loaded trial and take its answers. However it ends, the screen is left blank."""
        responses = self._apparatus.responses
        player = Player(self.driver, self.timeline, self._quiet_at)
        self._quiet_at = None
        # Being held up between two readings of the clocks can only make this smaller.
        self._epoch = max(self._clock.since_1970(0) for _ in range(3))
        self.driver.poll()
        responses.arm()
        log = player.play(self.timeline.steps)
        answer = log.answer(self._screen.geometry, self._epoch)
        answer.markers.extend(self.take_markers())
        answer.discarded_bytes = responses.discarded_bytes - self._discarded
        self._discarded = responses.discarded_bytes
        return answer

    def take_markers(self) -> list[Marker]:
        return [
            Marker(code=code, event=event, time=self._epoch + time)
            for code, event, time in self._apparatus.markers.take_sent()
        ]

    def tell(self, right: bool) -> None:
        """Start the tone, or show the word in its place."""
        code = markers.CORRECT if right else markers.WRONG
        if self._tones:
            self._apparatus.speaker.play(right)
            time = self._clock.now()
            # With room for the sound system's own delay.
            self._quiet_at = time + 2 * TONE_SECONDS
        else:
            word = self._page(self._text.correct if right else self._text.wrong)
            time = self.driver.show(word, code).time
        self._publish(events.FeedbackGiven(time, right, code, self._tones))

    def follow_up(self, right: bool) -> None:
        """After `tell`: the framed repeat, if the answer was wrong and the trial has one."""
        try:
            if not self._tones:
                self.driver.hold(self._screen.scene, round(_WORD_SECONDS * self._screen.hz))
        finally:
            self.clear()
        if not right and (repeat := self.timeline.repeat):
            Player(self.driver, self.timeline, None).play([repeat])

    def _page(self, text: str) -> Scene:
        if text:
            self._upload_text(text, _MESSAGE_SLOT)
        return self._apparatus.planner(self._text).page(text, self._blank.background, _MESSAGE_SLOT)

    def _upload_text(self, text: str, slot: int) -> None:
        self._screen.upload(
            slot, text_picture(self._apparatus.typeset(text), self._blank.background)
        )
