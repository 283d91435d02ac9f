"""Answers that the logger does not have yet, each in a file on the display's own disk."""

import json
import logging
import os
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from google.protobuf.message import DecodeError

from natstim.errors import InputError, NotFoundError, StateError
from natstim.rpc.logger import LoggerClient
from natstim.v1.logger_pb2 import StartAttemptRequest
from natstim.v1.session_pb2 import Answer

FORMAT_VERSION = 1
_log = logging.getLogger(__name__)


class HeldAnswers:
    """A failure of this disk is only logged, since the logger may well take the answer."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def hold(self, attempt: StartAttemptRequest, answer: Answer) -> None:
        """The file outlives this process. It is not waited for, so that no tone comes later."""
        parts = {"attempt": attempt, "answer": answer}
        record = {name: b64encode(one.SerializeToString()).decode() for name, one in parts.items()}
        with self._logging_failure():
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            (path := self._path(attempt)).touch(0o600)
            path.write_text(json.dumps({"version": FORMAT_VERSION} | record))

    def secure(self, attempt: StartAttemptRequest) -> None:
        """Make the file outlive a power cut too."""
        with self._logging_failure(), self._path(attempt).open("rb+") as file:
            os.fsync(file.fileno())

    def has(self, attempt: StartAttemptRequest) -> bool:
        return self._path(attempt).is_file()

    def release(self, attempt: StartAttemptRequest) -> None:
        with self._logging_failure():
            self._path(attempt).unlink(missing_ok=True)

    def deliver(self, logger: LoggerClient) -> None:
        """Raises `UnavailableError` or `StorageError` if the logger can take nothing now."""
        for path in sorted(self._folder.glob("*.json")):
            try:
                attempt, answer = _read(path)
                if not logger.was_erased(attempt.session_id):
                    _store(logger, attempt, answer)
                self.release(attempt)
            except (InputError, StateError) as error:
                _log.warning("The answer in %s stays there. %s", path, error)

    def _path(self, attempt: StartAttemptRequest) -> Path:
        return self._folder / f"{attempt.attempt_id}.json"

    @contextmanager
    def _logging_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            _log.warning("Cannot keep an answer in %s: %s", self._folder, error.strerror)


def _read(path: Path) -> tuple[StartAttemptRequest, Answer]:
    with suppress(OSError, ValueError, KeyError, TypeError, DecodeError):
        record = json.loads(path.read_text())
        if record["version"] == FORMAT_VERSION:
            attempt = StartAttemptRequest.FromString(b64decode(record["attempt"]))
            return attempt, Answer.FromString(b64decode(record["answer"]))
    raise InputError("The file is damaged, or from a newer natstim.")


def _store(logger: LoggerClient, attempt: StartAttemptRequest, answer: Answer) -> None:
    try:
        logger.record_answer(attempt.attempt_id, answer)
    except NotFoundError:
        # A backup from just before the trial has been restored.
        logger.start_attempt(attempt.attempt_id, attempt.session_id, attempt.trial, attempt.setup)
        logger.record_answer(attempt.attempt_id, answer)
