"""The client of the logger service."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from natstim.common.files import writing
from natstim.common.progress import Progress, silent
from natstim.errors import InputError, NotFoundError, RemedyError
from natstim.rpc.client import Client
from natstim.sessions.textures import texture_digest, unpack_texture
from natstim.v1 import logger_pb2 as pb
from natstim.v1.logger_pb2_grpc import LoggerServiceStub
from natstim.v1.session_pb2 import (
    Answer,
    DisplayFile,
    Enrolment,
    Marker,
    Session,
    SessionSummary,
    Setup,
    StoredFit,
    Texture,
    Track,
    Trial,
)

LONG_DEADLINE = 3600.0
"""For calls whose work grows with the database."""
TRIAL_DEADLINE = 5.0
"""For the calls between two trials, which the display repeats until they succeed."""
CHUNK_BYTES = 2**20
DATABASE_NAME = "natstim.sqlite"
LOCK_NAME = "logger.lock"
"""Marks a folder as a logger's."""


def log_of(database: Path) -> Path:
    """Where SQLite keeps the file's write-ahead log, which holds its latest writes."""
    return database.with_name(f"{database.name}-wal")


def is_live_database(path: Path) -> bool:
    """Whether the path is that of a logger's database, or of a file that SQLite keeps with it."""
    path = path.resolve()
    is_named = path.name.lower() in (DATABASE_NAME + end for end in ("", "-wal", "-shm"))
    return is_named and path.with_name(LOCK_NAME).exists()


def make_damage_error(cause: str) -> RemedyError:
    return RemedyError(
        cause,
        "skip-damaged",
        "`natstim verify` lists all the damage. Restore a backup, or save the intact trials with "
        "`natstim export --skip-damaged`.",
    )


class LoggerClient(Client[LoggerServiceStub]):
    service = "logger"
    stub_type = LoggerServiceStub

    def store_session(
        self,
        session: Session,
        trials: Iterable[tuple[Trial, Sequence[Texture]]],
        tracks: Iterable[Track] = (),
        *,
        fits: Iterable[StoredFit] = (),
        enrol: pb.EnrolRequest | None = None,
    ) -> SessionSummary:
        """Store a session, or add trials to one. Fills in each trial's texture digests."""

        def parts() -> Iterator[pb.StoreSessionRequest]:
            yield pb.StoreSessionRequest(session=session)
            yield from (pb.StoreSessionRequest(track=track) for track in tracks)
            yield from (pb.StoreSessionRequest(fit=fit) for fit in fits)
            sent: set[str] = set()
            count = 0
            for trial, textures in trials:
                trial.texture_digests[:] = map(texture_digest, textures)
                for digest, texture in zip(trial.texture_digests, textures, strict=True):
                    if digest not in sent:
                        sent.add(digest)
                        yield pb.StoreSessionRequest(texture=texture)
                yield pb.StoreSessionRequest(trial=trial)
                count += 1
            if enrol:
                yield pb.StoreSessionRequest(enrol=enrol)
            yield pb.StoreSessionRequest(trials_sent=count)

        return self._send(self.stub.StoreSession, parts()).summary

    def session(self, session_id: str) -> SessionSummary:
        request = pb.GetSessionRequest(session_id=session_id)
        return self.call(self.stub.GetSession, request, TRIAL_DEADLINE).summary

    def sessions(self, subject: str = "", protocol: str = "") -> list[SessionSummary]:
        """Oldest first."""
        request = pb.ListSessionsRequest(subject=subject, protocol=protocol)
        replies = self.stream(self.stub.ListSessions, request, LONG_DEADLINE)
        return [reply.summary for reply in replies]

    def set_aside(self, session_id: str, reason: str) -> None:
        """An empty reason takes the session back in."""
        self.call(self.stub.SetAside, pb.SetAsideRequest(session_id=session_id, reason=reason))

    def set_note(self, session_id: str, note: str, expected_note: str | None = None) -> None:
        """Append to a session's notes or, if they still are `expected_note`, replace them."""
        request = pb.SetNoteRequest(session_id=session_id, note=note, expected_note=expected_note)
        self.call(self.stub.SetNote, request)

    def enrol(self, request: pb.EnrolRequest | Enrolment) -> Enrolment:
        """Give a subject the lowest free number in a study. One who has a number keeps it."""
        if isinstance(request, Enrolment):
            request = pb.EnrolRequest(enrolment=request)
        return self.call(self.stub.Enrol, request).enrolment

    def enrolments(self, study: str = "") -> list[Enrolment]:
        """Those of one study or of all, by number."""
        request = pb.ListEnrolmentsRequest(study=study)
        replies = self.stream(self.stub.ListEnrolments, request, LONG_DEADLINE)
        return [reply.enrolment for reply in replies]

    def next_trial(self, session_id: str) -> tuple[Trial, list[NDArray[np.float32]]] | None:
        """The trial that is due and its textures; None when the session is finished."""
        request = pb.NextTrialRequest(session_id=session_id)
        reply = self.call(self.stub.NextTrial, request, TRIAL_DEADLINE)
        if not reply.HasField("trial"):
            return None
        return reply.trial, [unpack_texture(texture) for texture in reply.textures]

    def last_setup(self, session_id: str) -> Setup | None:
        """The state of the rig in the session's latest attempt; None if it has had none."""
        request = pb.NextTrialRequest(session_id=session_id, with_last_setup=True)
        reply = self.call(self.stub.NextTrial, request, TRIAL_DEADLINE)
        return reply.last_setup if reply.HasField("last_setup") else None

    def start_attempt(self, attempt_id: str, session_id: str, trial: int, setup: Setup) -> int:
        """Returns which attempt at the trial this is. Raises `StorageError` on a full disk."""
        request = pb.StartAttemptRequest(
            attempt_id=attempt_id, session_id=session_id, trial=trial, setup=setup
        )
        return self.call(self.stub.StartAttempt, request, TRIAL_DEADLINE).attempt

    def record_answer(self, attempt_id: str, answer: Answer) -> SessionSummary:
        request = pb.FinishAttemptRequest(attempt_id=attempt_id, answer=answer)
        return self.call(self.stub.FinishAttempt, request, TRIAL_DEADLINE).summary

    def record_interruption(self, attempt_id: str, reason: str) -> SessionSummary:
        request = pb.FinishAttemptRequest(attempt_id=attempt_id, interruption=reason)
        return self.call(self.stub.FinishAttempt, request, TRIAL_DEADLINE).summary

    def add_markers(self, attempt_id: str, markers: Iterable[Marker]) -> None:
        """Add to an answer, once, the markers that were sent after it was committed."""
        request = pb.AddMarkersRequest(attempt_id=attempt_id, markers=markers)
        self.call(self.stub.AddMarkers, request, TRIAL_DEADLINE)

    def trials(
        self,
        session_id: str,
        with_flips: bool = False,
        after: int = 0,
        answered_only: bool = False,
        skip_damaged: bool = False,
    ) -> Iterator[pb.TrialRecord]:
        """A session's trials whose numbers are above `after`, in order and in bounded memory."""
        request = pb.ListTrialsRequest(
            session_id=session_id,
            with_flips=with_flips,
            after=after,
            answered_only=answered_only,
            skip_damaged=skip_damaged,
        )
        for reply in self.stream(self.stub.ListTrials, request, LONG_DEADLINE):
            yield from reply.records

    def answered_trials(
        self, session_ids: Iterable[str], skip_damaged: bool = False
    ) -> Iterator[Iterator[Sequence[pb.TrialRecord]]]:
        """For each session, its answered trials in batches.

        The logger reads the next session while the caller works on this one.
        """
        requests = (
            pb.ListTrialsRequest(
                session_id=session_id, answered_only=True, skip_damaged=skip_damaged
            )
            for session_id in session_ids
        )
        calls = (self.stub.ListTrials(request, timeout=LONG_DEADLINE) for request in requests)
        for call, _ in pairwise(chain(calls, [None])):
            yield (reply.records[:] for reply in self.replies(call, LONG_DEADLINE))

    def textures(self, digests: Iterable[str]) -> Iterator[NDArray[np.float32]]:
        remaining = iter(digests)
        while batch := list(islice(remaining, 1000)):
            request = pb.GetTexturesRequest(digests=batch)
            for reply in self.stream(self.stub.GetTextures, request, LONG_DEADLINE):
                yield unpack_texture(reply.texture)

    def find_fit(self, digest: str, with_file: bool = False) -> StoredFit | None:
        """Return the fit with this digest, or None if no session stored it."""
        request = pb.GetFitRequest(digest=digest, with_file=with_file)
        try:
            return self.call(self.stub.GetFit, request, LONG_DEADLINE).fit
        except NotFoundError:
            return None

    def sync_display_files(self, files: Iterable[DisplayFile]) -> list[DisplayFile]:
        """Store a copy of the display's files. Returns those to write from a restored backup."""
        request = pb.SyncDisplayFilesRequest(files=files)
        return list(self.call(self.stub.SyncDisplayFiles, request).restored_files)

    def storage(self) -> pb.GetStorageResponse:
        return self.call(self.stub.GetStorage, pb.GetStorageRequest())

    def verify(self) -> pb.VerifyResponse:
        return self.call(self.stub.Verify, pb.VerifyRequest(), LONG_DEADLINE)

    def backup(self, path: Path, overwrite: bool = False, progress: Progress = silent) -> None:
        """Copy the database to a file on this machine, even during a session."""
        if is_live_database(Path(path)):
            raise InputError(f"{path} is the logger's own database. Choose another file.")
        with writing(Path(path), overwrite) as scratch, scratch.open("wb") as file:
            for reply in self.stream(self.stub.Backup, pb.BackupRequest(), LONG_DEADLINE):
                file.write(reply.chunk)
                progress("Copying the database", file.tell() / reply.total_bytes)

    def restore(self, path: Path, progress: Progress = silent) -> pb.RestoreResponse:
        """Put a backup in the place of the database, which the logger keeps.

        No session may be on the display. A `Rig`'s logger client makes sure of that.
        """
        if not (path := Path(path)).is_file():
            raise InputError(f"There is no file {path}.")
        path = path.resolve()
        files = {"chunk": path} | ({"log_chunk": log_of(path)} if log_of(path).exists() else {})
        total = sum(file.stat().st_size for file in files.values())

        def parts() -> Iterator[pb.RestoreRequest]:
            yield pb.RestoreRequest(total_bytes=total)
            sent = 0
            for field, name in files.items():
                with name.open("rb") as file:
                    while chunk := file.read(CHUNK_BYTES):
                        setattr(part := pb.RestoreRequest(), field, chunk)
                        yield part
                        progress("Sending the backup", (sent := sent + len(chunk)) / total)

        return self._send(self.stub.Restore, parts())

    def erase_subject(self, subject: str) -> int:
        """Returns how many sessions were destroyed."""
        request = pb.EraseSubjectRequest(subject=subject)
        return self.call(self.stub.EraseSubject, request, LONG_DEADLINE).sessions

    def list_erasures(self) -> set[str]:
        """Return the fingerprint of each erased session and enrolment."""
        reply = self.call(self.stub.ListErasures, pb.ListErasuresRequest(), TRIAL_DEADLINE)
        return set(reply.fingerprints)

    def rename_subject(
        self, subject: str, new_subject: str, merge: bool, positions: Mapping[str, pb.StudyPosition]
    ) -> int:
        """Return how many sessions were renamed."""
        request = pb.RenameSubjectRequest(
            subject=subject, new_subject=new_subject, merge=merge, positions=positions
        )
        return self.call(self.stub.RenameSubject, request, LONG_DEADLINE).session_count

    def was_erased(self, session_id: str) -> bool:
        """False for a session that the logger has, and for one that it never had."""
        request = pb.WasErasedRequest(session_id=session_id)
        return self.call(self.stub.WasErased, request, TRIAL_DEADLINE).erased

    def _send[Reply](self, method: Callable[..., Reply], parts: Iterator[object]) -> Reply:
        """Stream `parts`. gRPC reads them on its own thread, and would hide their errors."""
        failures: list[Exception] = []

        def guarded() -> Iterator[object]:
            try:
                yield from parts
            except Exception as error:
                failures.append(error)

        try:
            return self.call(method, guarded(), LONG_DEADLINE)
        finally:
            if failures:
                raise failures[0] from None
