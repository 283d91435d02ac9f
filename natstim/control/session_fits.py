"""Which fit of each model a session uses: one throughout, and that of the sessions before it."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

from natstim.common.progress import Progress
from natstim.control.fitting import fit_all
from natstim.errors import InputError, RemedyError
from natstim.rpc.logger import LoggerClient
from natstim.rpc.stimgen import StimgenClient
from natstim.stimuli.request import NATURAL, Request
from natstim.v1.session_pb2 import SessionSummary, StoredFit
from natstim.v1.stimgen_pb2 import FitInfo

_log = logging.getLogger(__name__)

type FitKey = tuple[str, int]
"""A model's name and the patch size."""


class SessionFits:
    """`earlier` are the sessions whose fits to use again. A later one takes precedence.

    In a study, every fit is used again. Outside one, a model that the user supplies is used as it
    is now, since they may have replaced it on purpose.
    """

    def __init__(
        self,
        stimgen: StimgenClient,
        logger: LoggerClient,
        corpus: str = "",
        earlier: Sequence[SessionSummary] = (),
        *,
        study: str = "",
        is_change_confirmed: bool = False,
    ) -> None:
        self._stimgen, self._logger, self._corpus = stimgen, logger, corpus
        self._study, self._is_change_confirmed = study, is_change_confirmed
        self._earlier_digests = {
            key: digest
            for summary in earlier
            for key, digest in read_fit_digests(logger, summary.session.id).items()
        }
        self._load_stored_fit = cache(self._try_loading)
        self._fitted: dict[FitKey, FitInfo] = {}

    def pin_request(self, request: Request) -> Request:
        """Return `request` with the digest of each fit that has been chosen."""
        model, reference = (
            fit.digest
            if name in request.model_names and (fit := self.get_fit(name, request.patch_size))
            else ""
            for name in (request.model, request.reference)
        )
        return replace(request, expected_model_digest=model, expected_reference_digest=reference)

    def check_requests(self, requests: Iterable[Request]) -> None:
        self._stimgen.check(list(map(self.pin_request, requests)))

    def get_fit(self, name: str, patch_size: int) -> StoredFit | FitInfo | None:
        """None if the model is still to be fitted."""
        return self._load_stored_fit((name, patch_size)) or self._fitted.get((name, patch_size))

    def fit_models(self, requests: Iterable[Request], progress: Progress) -> None:
        needed = {
            (
                name if not self.get_fit(name, request.patch_size) else NATURAL,
                request.patch_size,
            ): request
            for request in requests
            for name in (request.model, *request.model_names)
        }
        self._fitted = fit_all(self._stimgen, needed, progress)
        lost = ", ".join(
            f"{name} at {size}×{size}"
            for (name, size), fit in self._fitted.items()
            if self._earlier_digests.get((name, size), fit.digest) != fit.digest
        )
        if lost and not self._study:
            _log.warning("This session has another fit than the protocol's last one: %s.", lost)
        elif lost and not self._is_change_confirmed:
            raise RemedyError(
                f"The rig no longer has the fit of {lost} that the study {self._study} used, and "
                "a new fit differs from it.",
                "changed-study",
                "Serve a bundle's `fits` with `natstim rig --models DIR`, or pass --changed-study "
                "to continue with the new fit.",
            )

    def fetch_new_fits(self) -> Iterator[StoredFit]:
        """Yield the fits that the logger lacks. Sessions of release 0.2.0 stored none."""
        still_offered = {
            key: fit
            for key, digest in self._earlier_digests.items()
            if (fit := self._offered.get(key)) and fit.digest == digest
        }
        for (name, size), fit in (still_offered | self._fitted).items():
            if fit.digest and not self._logger.find_fit(fit.digest):
                # A plug-in's file may be too large for one message.
                with suppress(InputError):
                    yield _make_stored_fit(fit, self._stimgen.model_file(name, size, self._corpus))

    @cached_property
    def _offered(self) -> dict[FitKey, FitInfo]:
        models = self._stimgen.models(self._corpus)
        return {(fit.model, fit.patch_size): fit for model in models for fit in model.fits}

    def _try_loading(self, key: FitKey) -> StoredFit | None:
        """Send stimgen the earlier sessions' fit, if it has another and the logger has that one."""
        if not (digest := self._earlier_digests.get(key)):
            return None
        offered = self._offered.get(key, FitInfo())
        if offered.digest == digest or not (stored := self._logger.find_fit(digest, True)):
            return None
        if not self._study and (stored.user_supplied or offered.saved):
            return None
        if offered.saved or offered.plugin:
            _log.warning(
                "The study %s continues with its stored fit of %s, not with the one that the rig "
                "has now. To use that one, give the study a new name.",
                self._study,
                key[0],
            )
        self._stimgen.load_fit(stored.file)
        stored.ClearField("file")
        return stored


def read_fit_digests(logger: LoggerClient, session_id: str) -> dict[FitKey, str]:
    cells = {
        (trial.factors_json, trial.settings_json): trial.origin
        for record in logger.trials(session_id, skip_damaged=True)
        if (trial := record.trial).origin.model_digest
    }
    digests = {}
    for (factors_json, settings_json), origin in cells.items():
        values = json.loads(settings_json) | json.loads(factors_json)
        digests[values["model"], values["patch_size"]] = origin.model_digest
        if origin.reference_digest:
            digests[values["reference"], values["patch_size"]] = origin.reference_digest
    return digests


def _make_stored_fit(fit: FitInfo, file: bytes) -> StoredFit:
    is_scored = fit.HasField("log_likelihood")
    return StoredFit(
        digest=fit.digest,
        file=file,
        log_likelihood=fit.log_likelihood if is_scored else None,
        bits_over_gaussian=fit.bits_over_gaussian if is_scored else None,
        user_supplied=fit.saved or fit.plugin,
    )
