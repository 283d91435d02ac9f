"""Unpacks each call, hands it to the generator, and packs the reply."""

import inspect
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict

import grpc

from natstim import models
from natstim.cache.fits import FitSummary
from natstim.cache.plugins import is_plugin
from natstim.common.arrays import MAX_SEED, Patches, check_whole
from natstim.common.progress import Progress
from natstim.common.scratch import scratch_folder
from natstim.errors import ForbiddenError, InputError, UnavailableError
from natstim.evaluation.null_control import null_level
from natstim.models.coordinates import check_patches
from natstim.rpc import stimgen_messages as messages
from natstim.rpc.callers import caller
from natstim.stimuli.generator import Generator
from natstim.stimuli.manipulations import MANIPULATIONS
from natstim.stimuli.request import NATURAL, Request
from natstim.v1 import stimgen_pb2 as pb
from natstim.v1.stimgen_pb2_grpc import StimgenServiceServicer
from natstim_stimgen.budget import Budget
from natstim_stimgen.corpora import describe_files
from natstim_stimgen.imports import Imports
from natstim_stimgen.loaded_fits import LoadedFits
from natstim_stimgen.streams import Streams, weight
from natstim_stimgen.workers import Workers

Context = grpc.ServicerContext

MAX_HELD_BYTES = 3 * 2**29
"""Room for twenty callers with 64,000 patches of 8×8 each."""
BYTES_PER_REQUEST = 600
PATCH_CALLS_AT_ONCE = 2
"""Shuffle and Score need several times the memory of their patches, so others wait their turn."""


class Servicer(StimgenServiceServicer):
    def __init__(
        self, generator: Generator, workers: Workers, imports: Imports, streams: Streams
    ) -> None:
        self._imports = imports
        self._generator, self._workers = generator, workers
        self._streams, self._loaded_fits = streams, LoadedFits(generator)
        self._budget = Budget(MAX_HELD_BYTES)
        self._turns = threading.Semaphore(PATCH_CALLS_AT_ONCE)

    def ListCorpora(
        self, request: pb.ListCorporaRequest, context: Context
    ) -> pb.ListCorporaResponse:
        return pb.ListCorporaResponse(
            corpora=[
                pb.CorpusInfo(name=name, digest=its.digest, builtin=its.is_builtin, images=len(its))
                for name, its in self._generator.corpora.items()
            ]
        )

    def ListModels(self, request: pb.ListModelsRequest, context: Context) -> pb.ListModelsResponse:
        listed = {name: _describe(name) for name in models.model_names()}
        for summary in self._generator.summaries(request.corpus):
            name = summary.model
            if name not in listed:
                listed[name] = _describe(
                    name, self._generator.saved.get((name, summary.patch_size))
                )
            listed[name].fits.append(self._fit_info(summary, request.corpus))
        return pb.ListModelsResponse(models=listed.values())

    def ListManipulations(
        self, request: pb.ListManipulationsRequest, context: Context
    ) -> pb.ListManipulationsResponse:
        reply = pb.ListManipulationsResponse()
        for name in MANIPULATIONS.names():
            description = inspect.cleandoc(MANIPULATIONS[name].__doc__ or "").partition("\n")[0]
            reply.manipulations.add(name=name, description=description)
        return reply

    def Check(self, request: pb.CheckRequest, context: Context) -> pb.CheckResponse:
        with self._checked(request, 1, context):
            return pb.CheckResponse()

    def Fit(self, request: pb.FitRequest, context: Context) -> Iterator[pb.FitResponse]:
        name, size, corpus = request.model, request.patch_size, request.corpus
        if name != NATURAL:
            self._generator.check_model(name, size, models.Model)
        for job in self._generator.missing_jobs(name, size, corpus, request.held_out):
            for stage, fraction in self._workers.follow(job):
                yield pb.FitResponse(stage=stage, fraction=fraction)
        fit = pb.FitInfo(model=name, patch_size=size, converged=True)
        for summary in self._generator.summaries(corpus):
            if (summary.model, summary.patch_size) == (name, size):
                fit = self._fit_info(summary, corpus)
        last = pb.FitResponse(stage="Ready", fraction=1, fit=fit)
        if request.with_filters and name != NATURAL:
            model = self._generator.model(name, size, corpus, _while_active(context))
            with suppress(InputError):
                last.filters.CopyFrom(messages.pack_patches(model.filters))
        yield last

    def Generate(self, request: pb.GenerateRequest, context: Context) -> pb.GenerateResponse:
        unpacked = messages.unpack_request(request)
        generator = self._loaded_fits.select_generator([unpacked])
        stimulus = generator.generate(unpacked, _while_active(context))
        return pb.GenerateResponse(stimulus=messages.pack_stimulus(stimulus))

    def GenerateMany(
        self, request: pb.GenerateManyRequest, context: Context
    ) -> Iterator[pb.GenerateManyResponse]:
        count = request.count if request.HasField("count") else 1
        with self._checked(request, count, context) as (generator, firsts):
            needs = (
                (name, each.patch_size, each.corpus, each.held_out)
                for each in firsts
                for name in each.model_names or [NATURAL]
            )
            digests = {}
            for need in dict.fromkeys(needs):
                for job in generator.missing_jobs(*need):
                    self._workers.run(job, _while_active(context))
                if need[0] != NATURAL:
                    digests[need[:3]] = generator.model(*need[:3]).digest
            requests = (first.later(step) for first in firsts for step in range(count))
            total_weight = sum(map(weight, firsts)) * count
            yield from self._streams.replies(generator, requests, total_weight, digests)

    def Shuffle(self, request: pb.ShuffleRequest, context: Context) -> pb.ShuffleResponse:
        check_whole("seed", request.seed, 0, MAX_SEED)
        with self._turn(request, models.Shuffle, context) as (model, patches):
            shuffled = model.shuffle(patches, request.seed)
            return pb.ShuffleResponse(patches=messages.pack_patches(shuffled))

    def Score(self, request: pb.ScoreRequest, context: Context) -> pb.ScoreResponse:
        with self._turn(request, models.Density, context) as (model, patches):
            return pb.ScoreResponse(log_densities=model.log_density(patches).tolist())

    def ImportSamples(
        self, request: pb.ImportSamplesRequest, context: Context
    ) -> pb.ImportSamplesResponse:
        _refuse_guests("import samples")
        with self._turns:
            model = self._imports.add(request, self._generator)
        fit = pb.FitInfo(
            model=model.name,
            patch_size=model.patch_size,
            digest=model.digest,
            converged=True,
            saved=True,
            corpus_digest=model.corpus_digest,
        )
        return pb.ImportSamplesResponse(fit=fit)

    def GetModel(self, request: pb.GetModelRequest, context: Context) -> pb.GetModelResponse:
        _refuse_guests("fetch a model's file")
        name, size = request.model, request.patch_size
        model = self._generator.model(name, size, request.corpus, _while_active(context))
        with self._turns, scratch_folder() as folder:
            model.save(path := folder / "model.npz")
            return pb.GetModelResponse(file=path.read_bytes())

    def LoadFit(self, request: pb.LoadFitRequest, context: Context) -> pb.LoadFitResponse:
        _refuse_guests("load a fit")
        with self._turns:
            return pb.LoadFitResponse(digest=self._loaded_fits.load_fit(request.file))

    def ListImages(self, request: pb.ListImagesRequest, context: Context) -> pb.ListImagesResponse:
        _refuse_guests("list a corpus's files")
        corpus = self._generator.corpora[self._generator.corpus_name(request.corpus)]
        return pb.ListImagesResponse(images=list(describe_files(corpus)))

    def NullLevel(self, request: pb.NullLevelRequest, context: Context) -> pb.NullLevelResponse:
        cell = messages.unpack_request(request.request)
        arrangements = messages.unpack_arrangements(request.arrangements)
        generator = self._loaded_fits.select_generator([cell])
        level = null_level(generator, cell, arrangements, _while_active(context))
        return pb.NullLevelResponse(level=level)

    def _fit_info(self, summary: FitSummary, corpus: str) -> pb.FitInfo:
        generator = self._generator
        saved = generator.saved.get((summary.model, summary.patch_size))
        digest = (
            saved.corpus_digest
            if saved
            else generator.corpora[generator.corpus_name(corpus)].digest
        )
        model_class = type(saved) if saved else models.model_class(summary.model)
        return pb.FitInfo(**asdict(summary), corpus_digest=digest, plugin=is_plugin(model_class))

    @contextmanager
    def _turn(
        self,
        request: pb.ShuffleRequest | pb.ScoreRequest,
        able: type[models.Model],
        context: Context,
    ) -> Iterator[tuple[models.Model, Patches]]:
        """Everything is checked before a fit can start."""
        name, size = request.model, request.patches.size
        self._generator.check_model(name, size, able)
        patches = check_patches(messages.unpack_patches(request.patches))
        # Once in the message, and once in the array.
        with self._budget.holding(2 * patches.nbytes):
            model = self._generator.model(name, size, request.corpus, _while_active(context))
            with self._turns:
                yield model, patches

    @contextmanager
    def _checked(
        self, message: pb.CheckRequest | pb.GenerateManyRequest, count: int, context: Context
    ) -> Iterator[tuple[Generator, list[Request]]]:
        check_whole("count", count, 1, messages.MAX_STIMULI)
        check_whole("The number of stimuli", len(message.requests) * count, 0, messages.MAX_STIMULI)
        with self._budget.holding(len(message.requests) * BYTES_PER_REQUEST):
            requests = [messages.unpack_request(each) for each in message.requests]
            generator = self._loaded_fits.select_generator(requests)
            kinds = {(r.model_names, r.patch_size, r.corpus, r.manipulations): r for r in requests}
            for request in kinds.values():
                generator.check(request)
            last_seed = max((request.seed for request in requests), default=0) + count - 1
            check_whole("The last seed", last_seed, 0, MAX_SEED)
            generator.check_samples(
                (each.later(count - 1) for each in requests), _while_active(context)
            )
            yield generator, requests


def _refuse_guests(what: str) -> None:
    if caller().is_guest:
        raise ForbiddenError(f"Only this rig, or a PC that is paired with all of it, may {what}.")


def _describe(name: str, saved: models.Model | None = None) -> pb.ModelInfo:
    if saved:
        return pb.ModelInfo(
            name=name,
            shuffles=saved.can_make_stimuli() and not saved.reduced,
            scores=saved.has_density,
            imported=saved.imported,
        )
    kind = models.model_class(name)
    return pb.ModelInfo(
        name=name,
        shuffles=kind.can_make_stimuli(),
        scores=issubclass(kind, models.Density),
    )


def _while_active(context: Context) -> Progress:
    """A listener that stops waiting for a fit once the caller has gone."""

    def listen(stage: str, fraction: float) -> None:
        if not context.is_active():
            raise UnavailableError("The call was cancelled.")

    return listen
