"""The entry point of `natstim serve stimgen`."""

from contextlib import closing

from threadpoolctl import threadpool_limits

from natstim.cache.plugins import load_every_model
from natstim.cache.room import limit_bytes
from natstim.rpc.options import ServiceOptions
from natstim.rpc.server import serving, stop_signal, wait_for
from natstim.stimuli.generator import Generator
from natstim.stimuli.manipulations import MANIPULATIONS
from natstim.stimuli.saved import load_saved_models
from natstim.v1.stimgen_pb2_grpc import add_StimgenServiceServicer_to_server
from natstim_stimgen.corpora import open_corpora
from natstim_stimgen.imports import Imports
from natstim_stimgen.servicer import Servicer
from natstim_stimgen.streams import Streams
from natstim_stimgen.workers import Workers


def serve(options: ServiceOptions) -> None:
    limit_bytes()  # A mistyped limit stops the service now.
    with Workers() as workers:
        # A broken plug-in stops the service now, and not in the middle of someone's call.
        load_every_model()
        MANIPULATIONS.names()
        corpora = open_corpora(options.images, options.transfer)
        given = load_saved_models(options.models) if options.models else {}
        imports = Imports(options.data / "imported", given)
        generator = Generator(corpora, options.data, imports.saved_models(), workers.run)
        streams = Streams()
        servicer = Servicer(generator, workers, imports, streams)
        stop = stop_signal()
        # A stimulus is too small to gain from BLAS threads, and they would disturb the display.
        with (
            closing(streams),
            threadpool_limits(1),
            serving("stimgen", options.listen, add_StimgenServiceServicer_to_server, servicer),
        ):
            wait_for(stop)
