"""stimgen over gRPC, beside a server that only returns the same payload; and `natstim --help`.

python -m benchmarks.stimgen [PATCH_SIZE] [IMAGE_SET]
"""

import multiprocessing
import statistics
import subprocess
import sys
import tempfile
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import grpc

from benchmarks.common import datasets, print_table, timed
from natstim import StimgenClient
from natstim.rpc.stimgen_messages import pack_stimulus
from natstim.stimuli.request import Request
from natstim.v1 import stimgen_pb2 as pb
from natstim.v1 import stimgen_pb2_grpc as rpc
from tests.support.processes import NATSTIM, service

MODELS = ["rnd", "ica", "l2", "lp", "mec2", "mec4", "mec8", "mec16", "ips", "gps"]
CALLS, STREAMED = 300, 3000


def serve_payload(payload, pipe):
    """Plain gRPC, with none of natstim's checks."""
    reply = pb.GenerateResponse.FromString(payload)

    class Empty(rpc.StimgenServiceServicer):
        def Generate(self, request, context):
            return reply

    server = grpc.server(ThreadPoolExecutor(4))
    rpc.add_StimgenServiceServicer_to_server(Empty(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    pipe.send(port)
    server.wait_for_termination()


def start_empty_server(stimulus):
    context = multiprocessing.get_context("spawn")
    ours, its = context.Pipe()
    payload = pb.GenerateResponse(stimulus=pack_stimulus(stimulus)).SerializeToString()
    context.Process(target=serve_payload, args=(payload, its), daemon=True).start()
    channel = grpc.insecure_channel(f"127.0.0.1:{ours.recv()}", [("grpc.enable_http_proxy", 0)])
    return rpc.StimgenServiceStub(channel)


def median_milliseconds(call):
    return 1000 * statistics.median(timed(lambda s=seed: call(s))[1] for seed in range(CALLS))


def measure(client, empty, model, size):
    client.generate(model, size, 0)
    floor = median_milliseconds(
        lambda seed: empty.Generate(pb.GenerateRequest(model=model, patch_size=size, seed=seed))
    )
    call = median_milliseconds(lambda seed: client.generate(model, size, seed))
    requests = [Request(model, size, CALLS + seed) for seed in range(STREAMED)]
    _, seconds = timed(lambda: deque(client.generate_many(requests), maxlen=0))
    return model, f"{floor:.2f}", f"{call:.2f}", f"{call / floor:.1f}", f"{STREAMED / seconds:,.0f}"


def main(size=8, images="vanhateren"):
    size = int(size)
    with (
        tempfile.TemporaryDirectory() as cache,
        service("stimgen", cache, "--images", datasets() / images, stderr=subprocess.DEVNULL) as (
            address,
            _,
        ),
        StimgenClient(address) as client,
    ):
        for model in MODELS:
            client.fit(model, size)
        empty = start_empty_server(client.generate("ica", size, 0))
        # The first long stream also starts processes, which later ones find waiting.
        deque(client.generate_many(Request("ica", size, seed) for seed in range(STREAMED)), 0)
        print(f"{size}×{size} patches of {images}, two alternatives; medians of {CALLS} calls.")
        header = (
            "empty call, ms",
            "Generate, ms",
            "ratio (target ≤ 3)",
            "streamed/s (target ≥ 2,000)",
        )
        print_table(("model", *header), (measure(client, empty, model, size) for model in MODELS))
    _, seconds = timed(lambda: subprocess.run([*NATSTIM, "--help"], capture_output=True), 5)
    print_table(("command", "seconds (target < 0.3)"), [("natstim --help", f"{seconds:.2f}")])


if __name__ == "__main__":
    main(*sys.argv[1:])
