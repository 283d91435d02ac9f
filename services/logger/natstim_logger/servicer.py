"""The logger's RPCs: unpack, call, pack."""

from collections.abc import Iterator
from typing import cast

from grpc import ServicerContext

from natstim.rpc.callers import caller
from natstim.v1 import logger_pb2 as pb
from natstim.v1.logger_pb2_grpc import LoggerServiceServicer
from natstim_logger import attempts, backups, enrolments, listing, rows, sessions
from natstim_logger.actions import ActionLog
from natstim_logger.database import Database
from natstim_logger.display_files import sync_display_files
from natstim_logger.erasure import erase_subject, list_erasures
from natstim_logger.fits import load_fit
from natstim_logger.folder import RESERVE_BYTES
from natstim_logger.renaming import rename_subject
from natstim_logger.schemas import FORMAT_VERSION
from natstim_logger.storing import store_session
from natstim_logger.verification import verify


class LoggerServicer(LoggerServiceServicer):
    def __init__(self, database: Database) -> None:
        self._database = database

    def StoreSession(
        self, request_iterator: Iterator[pb.StoreSessionRequest], context: ServicerContext
    ) -> pb.StoreSessionResponse:
        summary = store_session(self._database, request_iterator, self._actions())
        return pb.StoreSessionResponse(summary=summary)

    def GetSession(
        self, request: pb.GetSessionRequest, context: ServicerContext
    ) -> pb.GetSessionResponse:
        with self._database.exclusive() as connection:
            key = rows.session_key(connection, request.session_id)
            return pb.GetSessionResponse(summary=sessions.summarise(connection, key))

    def ListSessions(
        self, request: pb.ListSessionsRequest, context: ServicerContext
    ) -> Iterator[pb.ListSessionsResponse]:
        with self._database.snapshot() as connection:
            summaries = sessions.find_sessions(connection, request.subject, request.protocol)
        return (pb.ListSessionsResponse(summary=summary) for summary in summaries)

    def SetAside(
        self, request: pb.SetAsideRequest, context: ServicerContext
    ) -> pb.SetAsideResponse:
        with self._database.transaction() as connection:
            sessions.set_aside(connection, request.session_id, request.reason)
            action = "set aside" if request.reason else "take back"
            self._actions().record(action, session=request.session_id[:9])
        return pb.SetAsideResponse()

    def SetNote(self, request: pb.SetNoteRequest, context: ServicerContext) -> pb.SetNoteResponse:
        with self._database.transaction() as connection:
            sessions.set_note(connection, request)
        return pb.SetNoteResponse()

    def Enrol(self, request: pb.EnrolRequest, context: ServicerContext) -> pb.EnrolResponse:
        with self._database.transaction() as connection:
            enrolment = enrolments.enrol_subject(connection, request, self._actions())
        return pb.EnrolResponse(enrolment=enrolment)

    def RenameSubject(
        self, request: pb.RenameSubjectRequest, context: ServicerContext
    ) -> pb.RenameSubjectResponse:
        with self._database.upkeep, self._database.transaction() as connection:
            session_count = rename_subject(connection, request, self._actions())
        return pb.RenameSubjectResponse(session_count=session_count)

    def ListEnrolments(
        self, request: pb.ListEnrolmentsRequest, context: ServicerContext
    ) -> Iterator[pb.ListEnrolmentsResponse]:
        with self._database.snapshot() as connection:
            matches = enrolments.find_enrolments(connection, request.study, require_intact=True)
        return (pb.ListEnrolmentsResponse(enrolment=enrolment) for enrolment in matches)

    def NextTrial(
        self, request: pb.NextTrialRequest, context: ServicerContext
    ) -> pb.NextTrialResponse:
        return attempts.next_trial(self._database, request)

    def StartAttempt(
        self, request: pb.StartAttemptRequest, context: ServicerContext
    ) -> pb.StartAttemptResponse:
        return pb.StartAttemptResponse(attempt=attempts.start_attempt(self._database, request))

    def FinishAttempt(
        self, request: pb.FinishAttemptRequest, context: ServicerContext
    ) -> pb.FinishAttemptResponse:
        outcome = request.answer if request.HasField("answer") else request.interruption
        summary = attempts.finish_attempt(self._database, request.attempt_id, outcome)
        return pb.FinishAttemptResponse(summary=summary)

    def AddMarkers(
        self, request: pb.AddMarkersRequest, context: ServicerContext
    ) -> pb.AddMarkersResponse:
        with self._database.transaction() as connection:
            attempts.add_markers(connection, request.attempt_id, request.markers)
        return pb.AddMarkersResponse()

    def ListTrials(
        self, request: pb.ListTrialsRequest, context: ServicerContext
    ) -> Iterator[pb.ListTrialsResponse]:
        # The two messages are the same on the wire.
        return cast(Iterator[pb.ListTrialsResponse], listing.list_trials(self._database, request))

    def GetTextures(
        self, request: pb.GetTexturesRequest, context: ServicerContext
    ) -> Iterator[pb.GetTexturesResponse]:
        for texture in listing.list_textures(self._database, request.digests):
            yield pb.GetTexturesResponse(texture=texture)

    def GetFit(self, request: pb.GetFitRequest, context: ServicerContext) -> pb.GetFitResponse:
        with self._database.snapshot() as connection:
            return pb.GetFitResponse(fit=load_fit(connection, request.digest, request.with_file))

    def SyncDisplayFiles(
        self, request: pb.SyncDisplayFilesRequest, context: ServicerContext
    ) -> pb.SyncDisplayFilesResponse:
        with self._database.transaction() as connection:
            restored_files = sync_display_files(connection, request.files)
        return pb.SyncDisplayFilesResponse(restored_files=restored_files)

    def GetStorage(
        self, request: pb.GetStorageRequest, context: ServicerContext
    ) -> pb.GetStorageResponse:
        self._database.check_files()
        folder = self._database.folder
        return pb.GetStorageResponse(
            database_bytes=folder.size(),
            free_bytes=folder.free_bytes(),
            reserve_bytes=RESERVE_BYTES,
            format_version=FORMAT_VERSION,
            kept=[path.name for path in folder.kept_databases()],
        )

    def Verify(self, request: pb.VerifyRequest, context: ServicerContext) -> pb.VerifyResponse:
        with self._database.snapshot() as connection:
            return verify(connection)

    def Backup(
        self, request: pb.BackupRequest, context: ServicerContext
    ) -> Iterator[pb.BackupResponse]:
        return backups.back_up(self._database, self._actions())

    def Restore(
        self, request_iterator: Iterator[pb.RestoreRequest], context: ServicerContext
    ) -> pb.RestoreResponse:
        return backups.restore(self._database, request_iterator, self._actions())

    def EraseSubject(
        self, request: pb.EraseSubjectRequest, context: ServicerContext
    ) -> pb.EraseSubjectResponse:
        erased = erase_subject(self._database, request.subject, self._actions())
        return pb.EraseSubjectResponse(sessions=erased)

    def WasErased(
        self, request: pb.WasErasedRequest, context: ServicerContext
    ) -> pb.WasErasedResponse:
        with self._database.exclusive() as connection:
            return pb.WasErasedResponse(erased=rows.is_erased(connection, request.session_id))

    def ListErasures(
        self, request: pb.ListErasuresRequest, context: ServicerContext
    ) -> pb.ListErasuresResponse:
        with self._database.exclusive() as connection:
            return pb.ListErasuresResponse(fingerprints=list_erasures(connection))

    def _actions(self) -> ActionLog:
        return ActionLog(self._database.folder.actions, caller().name)
