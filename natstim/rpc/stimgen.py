"""The client of the stimgen service."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from natstim.common.arrays import MAX_SEED, Patches, check_whole
from natstim.common.progress import Progress, silent
from natstim.errors import InputError
from natstim.rpc import stimgen_messages as messages
from natstim.rpc.client import Client
from natstim.stimuli.request import PATCH_SIZES, Arrangement, Request
from natstim.stimuli.stimulus import Stimulus
from natstim.v1 import stimgen_pb2 as pb
from natstim.v1.stimgen_pb2_grpc import StimgenServiceStub

if TYPE_CHECKING:
    from natstim.models.samples import Samples

FIT_DEADLINE = 3600.0
"""Seconds for a call that may have to wait for a fit. Pings notice a dead service in 15."""
PART_BYTES = 2**22
"""Patches are scored in parts, which stay in the cache, and travel while another is scored."""


class StimgenClient(Client[StimgenServiceStub]):
    """Call a stimgen service. Use it in a `with` block, or call `close`.

    Threads may share one client. Failures are `NatstimError`. In every method, `corpus` is the name
    of one of the service's corpora, or empty for its default.

    Parameters
    ----------
    address : str, optional
        HOST[:PORT]. By default this machine, or the rig in $NATSTIM_RIG.

    Examples
    --------
    >>> with natstim.StimgenClient() as client:
    ...     client.generate("ica", patch_size=5, seed=1).textures.shape
    (2, 40, 40)
    """

    service = "stimgen"
    stub_type = StimgenServiceStub

    def corpora(self) -> list[pb.CorpusInfo]:
        """List the corpora, the default first. Each has `name`, `digest` and `images`, a count."""
        return list(self.call(self.stub.ListCorpora, pb.ListCorporaRequest()).corpora)

    def models(self, corpus: str = "") -> list[pb.ModelInfo]:
        """List the models. Each has `name`, whether it `shuffles` and `scores`, and its `fits`."""
        return list(self.call(self.stub.ListModels, pb.ListModelsRequest(corpus=corpus)).models)

    def manipulations(self) -> list[pb.ManipulationInfo]:
        """List the manipulations. Each has `name` and `description`."""
        reply = self.call(self.stub.ListManipulations, pb.ListManipulationsRequest())
        return list(reply.manipulations)

    def check(self, requests: Iterable[Request]) -> None:
        """Raise what `generate` would for a wrong name or value, or too few imported samples."""
        for batch in _batches(requests):
            self.call(self.stub.Check, pb.CheckRequest(requests=batch), FIT_DEADLINE)

    def fit(
        self,
        model: str,
        patch_size: int,
        corpus: str = "",
        progress: Progress = silent,
        held_out: bool = False,
    ) -> pb.FitInfo:
        """Have a model fitted, unless it is ready.

        Parameters
        ----------
        model : str
        patch_size : int
        corpus : str
        progress : callable, optional
            Called with what is being done, and the share of it that is complete. An exception in
            it cancels the fit.
        held_out : bool
            Also prepare the second sample of patches, for requests that have `held_out`.

        Returns
        -------
        FitInfo
            With `digest` and `converged`. A density also has the `log_likelihood` of held-out
            patches in nats per patch, and `bits_over_gaussian` per component.
        """
        return self._fit(model, patch_size, progress, corpus=corpus, held_out=held_out).fit

    def filters(self, model: str, patch_size: int, corpus: str = "") -> Patches | None:
        """Fetch the filters that give a model's coefficients.

        Parameters
        ----------
        model : str
        patch_size : int
        corpus : str

        Returns
        -------
        ndarray, (features, size, size), or None
            None if the model has no filters.
        """
        reply = self._fit(model, patch_size, silent, corpus=corpus, with_filters=True)
        return messages.unpack_patches(reply.filters) if reply.HasField("filters") else None

    def generate(self, model: str, patch_size: int, seed: int, **fields: Any) -> Stimulus:
        """Make one stimulus. The model is fitted first if need be.

        Parameters
        ----------
        model : str
        patch_size : int
        seed : int
        **fields
            The other fields of a `Request`, such as `alternatives` or `manipulations`.

        Returns
        -------
        Stimulus
        """
        request = messages.pack_request(Request(model, patch_size, seed, **fields))
        reply = self.call(self.stub.Generate, request, FIT_DEADLINE)
        return messages.unpack_stimulus(reply.stimulus)

    def generate_many(self, requests: Iterable[Request]) -> Iterator[Stimulus]:
        """Stream stimuli, which is faster than a `generate` for each.

        Parameters
        ----------
        requests : iterable of Request

        Yields
        ------
        Stimulus
            In the order of the requests.

        Examples
        --------
        >>> requests = (Request("ica", 5, seed) for seed in range(100))
        >>> with natstim.StimgenClient() as client:
        ...     stimuli = list(client.generate_many(requests))
        """
        for batch in _batches(requests):
            request = pb.GenerateManyRequest(requests=batch)
            for reply in self.stream(self.stub.GenerateMany, request, deadline=None):
                yield from map(messages.unpack_stimulus, reply.stimuli)

    def shuffle(self, model: str, patches: ArrayLike, seed: int, corpus: str = "") -> Patches:
        """Shuffle your own patches as one set, as `Model.shuffle` does.

        Parameters
        ----------
        model : str
        patches : array_like, (count, size, size)
            Log luminance, up to 128 MiB as float64.
        seed : int
        corpus : str

        Returns
        -------
        ndarray, (count, size, size)
        """
        check_whole("seed", seed, 0, MAX_SEED)
        request = pb.ShuffleRequest(
            model=model, corpus=corpus, patches=messages.pack_patches(patches), seed=seed
        )
        reply = self.call(self.stub.Shuffle, request, FIT_DEADLINE)
        return messages.unpack_patches(reply.patches).copy()

    def score(self, model: str, patches: ArrayLike, corpus: str = "") -> NDArray[np.float64]:
        """Give the log density of each of your own patches, as `Model.log_density` does.

        Parameters
        ----------
        model : str
        patches : array_like, (count, size, size)
            Log luminance.
        corpus : str

        Returns
        -------
        ndarray, (count,)
            In nats.
        """
        array = messages.as_patches(patches)
        rows = 1 + PART_BYTES * len(array) // max(array.nbytes, 1)

        def score_part(first: int) -> NDArray[np.float64]:
            part = messages.pack_patches(array[first : first + rows])
            request = pb.ScoreRequest(model=model, corpus=corpus, patches=part)
            try:
                return np.array(self.call(self.stub.Score, request, FIT_DEADLINE).log_densities)
            except InputError as error:
                if not first:
                    raise
                raise InputError(f"Counting from patch {first}: {error}") from None

        with ThreadPoolExecutor(2) as senders:
            return np.concatenate(list(senders.map(score_part, range(0, len(array) or 1, rows))))

    def import_samples(self, model: Samples, overwrite: bool = False) -> pb.FitInfo:
        """Have the service offer a model that is known by its samples, now and after a restart.

        Parameters
        ----------
        model : Samples
            From `natstim.import_samples`.
        overwrite : bool
            Whether to replace other samples of that name and size.

        Returns
        -------
        FitInfo
        """
        request = pb.ImportSamplesRequest(
            name=model.name,
            patch_size=model.patch_size,
            values=model.patches.astype("<f4", copy=False).tobytes(),
            overwrite=overwrite,
            corpus_digest=model.corpus_digest,
        )
        return self.call(self.stub.ImportSamples, request, FIT_DEADLINE).fit

    def model_file(self, model: str, patch_size: int, corpus: str = "") -> bytes:
        """Fetch a model, which is fitted first if need be.

        Parameters
        ----------
        model : str
        patch_size : int
        corpus : str

        Returns
        -------
        bytes
            The contents of a .npz file that `natstim.load` reads.
        """
        check_whole("patch_size", patch_size, *PATCH_SIZES)
        request = pb.GetModelRequest(model=model, patch_size=patch_size, corpus=corpus)
        return self.call(self.stub.GetModel, request, FIT_DEADLINE).file

    def load_fit(self, file: bytes) -> str:
        """Have the service hold a model file, for requests that expect its digest.

        Parameters
        ----------
        file : bytes
            From `model_file`. The service keeps it in memory, until it restarts.

        Returns
        -------
        str
            The digest, for a request's `expected_model_digest`.
        """
        return self.call(self.stub.LoadFit, pb.LoadFitRequest(file=file), FIT_DEADLINE).digest

    def images(self, corpus: str = "") -> list[tuple[str, str]]:
        """List the files of a corpus, each as its name within the folder and its SHA-256."""
        reply = self.call(self.stub.ListImages, pb.ListImagesRequest(corpus=corpus), FIT_DEADLINE)
        return [(image.name, image.sha256) for image in reply.images]

    def null_level(
        self, request: Request, arrangements: Sequence[Arrangement] = ()
    ) -> float | None:
        """Measure how often a critic would be right in such trials if the model were perfect.

        Parameters
        ----------
        request : Request
            Any one of the trials.
        arrangements : sequence of Arrangement
            The task's, from `natstim.evaluation.tasks.arrangements_of`; none for the paper's task.

        Returns
        -------
        float or None
            The share correct, from 0 to 1. None if it is not above chance.
        """
        message = pb.NullLevelRequest(
            request=messages.pack_request(request),
            arrangements=[pb.Arrangement(**each._asdict()) for each in arrangements],
        )
        reply = self.call(self.stub.NullLevel, message, FIT_DEADLINE)
        return reply.level if reply.HasField("level") else None

    def _fit(self, model: str, size: int, progress: Progress, **fields: Any) -> pb.FitResponse:
        check_whole("patch_size", size, *PATCH_SIZES)
        request = pb.FitRequest(model=model, patch_size=size, **fields)
        for reply in self.stream(self.stub.Fit, request, deadline=None):
            if not reply.HasField("fit"):
                progress(reply.stage, reply.fraction)
        return reply


def _batches(requests: Iterable[Request]) -> Iterator[list[pb.GenerateRequest]]:
    packed = map(messages.pack_request, requests)
    while batch := list(islice(packed, messages.MAX_STIMULI)):
        yield batch
