"""A rig as the experimenter sees it. The CLI, the console and scripts all go through this."""

import atexit
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from natstim.common.progress import Progress, silent
from natstim.control import maintenance, preparation
from natstim.control.confirmations import Confirmations
from natstim.control.session_requests import SessionPreparer, SessionRequest
from natstim.control.trials import Outcome, OwnTrial
from natstim.errors import (
    NatstimError,
    NotFoundError,
    StateError,
    UnavailableError,
)
from natstim.experiment.plan import fresh_seed
from natstim.experiment.protocol import Protocol
from natstim.experiment.study import Study, load_experiment
from natstim.experiment.wording import Text
from natstim.rpc.address import Address
from natstim.rpc.display import (
    BUSY_STATES,
    OCCUPIED_STATES,
    DisplayClient,
    make_busy_error,
    shape_of,
)
from natstim.rpc.stimgen import StimgenClient
from natstim.sessions.descriptions import describe, state_name
from natstim.sessions.textures import unpack_texture
from natstim.v1 import display_pb2 as pb
from natstim.v1.session_pb2 import Session, SessionSummary

__all__ = ["Rig", "describe", "state_name"]


class Rig:
    """The three services of one rig. Use it in a `with` block, or call `close`.

    Parameters
    ----------
    address : str, optional
        HOST[:PORT]. By default this machine, or the rig in $NATSTIM_RIG.

    Attributes
    ----------
    stimgen, display, logger
        The client of each service.

    Examples
    --------
    >>> with Rig() as rig:
    ...     session = rig.run(rig.prepare("demo", subject="p01", corpus="builtin"))
    """

    def __init__(self, address: str | None = None) -> None:
        self.address = Address.parse(address)
        self.stimgen = StimgenClient(self.address.of("stimgen"))
        self.display = DisplayClient(self.address.of("display"))
        self.logger = maintenance.RigLoggerClient(self.address.of("logger"), self.display)
        self._script_session = Session()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections. If a script's session is waiting for more trials, it ends."""
        atexit.unregister(self.close)
        with suppress(NatstimError):
            self._release_display()
        for client in (self.stimgen, self.display, self.logger):
            client.close()

    def _release_display(self) -> None:
        """End this object's own script session, if it is waiting for more trials."""
        if session_id := self._script_session.id:
            self._script_session = Session()
            status = self.display.status()
            if status.state == pb.STATE_AWAITING_TRIALS and status.summary.session.id == session_id:
                self.display.stop()

    def health(self) -> dict[str, str]:
        """For each service, why this machine cannot use it; empty if it can."""
        # Real calls, since a health check passes whatever the token.
        probes = {
            "stimgen": self.stimgen.corpora,
            "display": self.display.status,
            "logger": self.logger.storage,
        }
        faults = dict.fromkeys(probes, "")
        for service, probe in probes.items():
            try:
                probe()
            except NatstimError as error:
                faults[service] = str(error)
        return faults

    def prepare(
        self,
        protocol: Protocol | Study | str | Path,
        subject: str,
        seed: int | None = None,
        new: bool = False,
        corpus: str = "",
        progress: Progress = silent,
        demo: bool = False,
        again: bool = True,
        fields: Mapping[str, object] | None = None,
        *,
        new_subject: bool = False,
        changed_study: bool = False,
        replace_fields: bool = False,
        interactive: bool = False,
    ) -> SessionSummary:
        """Find the subject's unfinished session, or else make a new one and store it whole.

        Parameters
        ----------
        protocol : str, Path, Protocol or Study
            A built-in name or a TOML file. For a study, the subject's next session is meant.
        subject : str
            The observer's id.
        seed : int, optional
            Decides every trial. By default, a fresh one.
        new : bool
            Make a new session even if one is unfinished.
        corpus : str
            One of the rig's corpora, in place of the protocol's.
        progress : callable, optional
            Called with what is being done, and the share of it that is complete.
        demo : bool
            Allow a rig with no sound and no vertical blank.
        again : bool
            If false, raise `AlreadyFinishedError` for a subject who has finished the protocol.
        fields : mapping, optional
            The participant's fields, which a study needs at their first session.
        new_subject : bool
            Enrol `subject` even if the study has a similar id, such as `m01` for `M01`.
        changed_study : bool
            Continue a study whose protocols, images or order of sessions have changed.
        replace_fields, interactive : bool
            For a front end that can ask a person. With `interactive`, any new enrolment needs
            `new_subject`, and a change to stored fields needs `replace_fields`.

        Returns
        -------
        SessionSummary
            For `run` or `start`.

        Examples
        --------
        >>> with Rig() as rig:
        ...     rig.prepare("demo", subject="p02", corpus="builtin").answered
        0
        """
        if isinstance(protocol, str | Path):
            protocol = load_experiment(protocol)
        confirmations = Confirmations(
            interactive=interactive,
            new_subject=new_subject,
            changed_study=changed_study,
            replace_fields=replace_fields,
        )
        request = SessionRequest(
            experiment=protocol,
            subject=preparation.subject_id(subject),
            seed=seed,
            new=new,
            corpus=corpus,
            demo=demo,
            again=again,
            fields=dict(fields or {}),
            confirmations=confirmations,
        )
        self._release_display()
        preparer = SessionPreparer(self.stimgen, self.display, self.logger, request)
        return preparer.prepare_session(progress)

    def new_session(
        self, subject: str, name: str, corpus: str = "own", text: Text | None = None
    ) -> SessionSummary:
        """Begin a session of a script's own trials. It keeps the screen until the rig is closed.

        Parameters
        ----------
        subject : str
            The observer's id.
        name, corpus : str
            What the data give as its protocol and its corpus.
        text : Text, optional
            The words that the display says by itself.

        Returns
        -------
        SessionSummary
            For `present`, or `add_trials` and `run`.
        """
        simulated, subject = self.display.status().simulated, preparation.subject_id(subject)
        session = preparation.blank_session(subject, name, simulated, fresh_seed())
        session.corpus, session.open_ended = corpus, True
        session.text_json = (text or Text()).model_dump_json()
        return self.logger.store_session(session, [])

    def add_trials(self, summary: SessionSummary, trials: Iterable[OwnTrial]) -> SessionSummary:
        """Append a script's own trials to a session: all of them, or none.

        Parameters
        ----------
        summary : SessionSummary
            From `new_session`.
        trials : iterable of OwnTrial

        Returns
        -------
        SessionSummary
            The session with its new length.
        """
        first = self.logger.session(summary.session.id).trials + 1
        stored = [trial.stored(number) for number, trial in enumerate(trials, first)]
        shapes = (shape_of(trial, list(map(unpack_texture, its))) for trial, its in stored)
        distinct = {shape.SerializeToString(): shape for shape in shapes}.values()
        self.display.preflight(distinct, text_json=summary.session.text_json)
        return self.logger.store_session(summary.session, stored)

    def present(self, summary: SessionSummary, trial: OwnTrial) -> Outcome:
        """Show one trial of a script, and wait for its answer. No screen comes between trials.

        Parameters
        ----------
        summary : SessionSummary
            From `new_session`.
        trial : OwnTrial

        Returns
        -------
        Outcome

        Examples
        --------
        >>> left, right = np.random.default_rng(0).random((2, 32, 32))
        >>> with Rig() as rig:
        ...     session = rig.new_session("p03", name="noise")
        ...     outcome = rig.present(session, OwnTrial([left, right], natural=0))
        """
        if self._script_session.id != summary.session.id:
            self._release_display()
        # Checked first, so that a rejected trial is not stored and presented later.
        status = self.display.status()
        if status.state in OCCUPIED_STATES and status.summary.session.id != summary.session.id:
            raise make_busy_error(status)
        number = self.run(self.add_trials(summary, [trial])).trials
        for record in self.logger.trials(summary.session.id, after=number - 1, answered_only=True):
            return Outcome.of(record.trial, record.answer)
        raise StateError(f"The session was stopped before trial {number} was answered.")

    def start(
        self, summary: SessionSummary, demo: bool = False, changed_rig: bool = False
    ) -> pb.Status:
        """Have the display run a session. It goes on whatever becomes of this program.

        Parameters
        ----------
        summary : SessionSummary
        demo : bool
            As in `prepare`.
        changed_rig : bool
            Go on even if the screen, its calibration or its distance have changed meanwhile.

        Returns
        -------
        Status
        """
        if self._script_session.id != summary.session.id:
            self._release_display()
            if summary.session.open_ended:
                self._script_session = summary.session
                atexit.register(self.close)
        return self.display.run(summary.session.id, demo, changed_rig)

    def follow(self, summary: SessionSummary) -> Iterator[pb.Status]:
        """Watch a session until the display is done with it.

        Parameters
        ----------
        summary : SessionSummary
            Of a session that `start` has begun.

        Yields
        ------
        Status
            At each change, with the display's `state` and the session's `summary`.

        Raises
        ------
        StateError
            If the session fails.

        Examples
        --------
        >>> with Rig() as rig:
        ...     session = rig.prepare("demo", subject="p04", corpus="builtin")
        ...     status = rig.start(session)
        ...     counts = [status.summary.answered for status in rig.follow(session)]
        """
        try:
            for status in self.display.watch():
                if status.summary.session.id != summary.session.id:
                    return
                if status.state == pb.STATE_FAILED:
                    raise StateError(f"The session stopped. {status.reason}")
                yield status
                if status.state not in BUSY_STATES:
                    return
        except UnavailableError as error:
            raise UnavailableError(
                f"{error} No answer is lost: run the session again to carry on."
            ) from None

    def run(self, summary: SessionSummary) -> SessionSummary:
        """Start a session, and wait until it is finished or stopped.

        Parameters
        ----------
        summary : SessionSummary
            From `prepare` or `add_trials`.

        Returns
        -------
        SessionSummary
            With `answered`, `trials` and `finished` as they are now.
        """
        self.start(summary)
        for _ in self.follow(summary):
            pass
        return self.logger.session(summary.session.id)

    def find_session(self, start_of_id: str) -> SessionSummary:
        start = start_of_id.strip().lower()
        found = [each for each in self.logger.sessions() if each.session.id.startswith(start)]
        if len(found) != 1 or not start:
            raise NotFoundError(
                f"{len(found)} sessions have an id that starts with {start_of_id!r}. "
                "`natstim sessions` lists them."
            )
        return found[0]

    def set_aside(self, session_id: str, reason: str) -> None:
        """Leave a session out of reports, and keep its data. A running session is refused.

        Parameters
        ----------
        session_id : str
            The whole id, as in `summary.session.id`.
        reason : str
            It goes into exports and reports. An empty one takes the session back in.
        """
        if self._script_session.id == session_id:
            self._release_display()
        maintenance.set_aside(self.logger, self.display, session_id, reason)

    def erase_subject(self, subject: str) -> int:
        """Destroy a subject's data on the rig for good. Backups and exports are not reached.

        Parameters
        ----------
        subject : str
            The observer's id. One whose session is running is refused.

        Returns
        -------
        int
            How many sessions there were.
        """
        if self._script_session.subject == subject:
            self._release_display()
        return maintenance.erase_subject(self.logger, self.display, subject)

    def rename_subject(self, subject: str, new_subject: str, *, merge: bool = False) -> int:
        """Correct a subject's id, in all their sessions and enrolments.

        Parameters
        ----------
        subject, new_subject : str
            The id as it is stored, and as it should be.
        merge : bool
            Allow `new_subject` to be in use, and make the two one subject for good. Ids that
            differ only in letter case are merged without it, unless their fields differ.

        Returns
        -------
        int
            How many sessions were renamed.
        """
        if self._script_session.subject in (subject, new_subject):
            self._release_display()
        return maintenance.rename_subject(self.logger, self.display, subject, new_subject, merge)
