"""Three trials in PsychoPy, with textures from stimgen: python trials.py [HOST:PORT]

PsychoPy's environment needs grpcio-tools and stimgen.proto, and nothing else of natstim. If you
copy this script, put stimgen.proto beside it. Textures are linear luminance, so for a study give
the window a calibrated monitor.
"""

import sys
from pathlib import Path

import grpc
import numpy as np
from psychopy import event, visual

# gRPC compiles the first stimgen.proto that it finds on sys.path.
sys.path.append(str(Path(__file__).resolve().parent / "../../protos/natstim/v1"))
messages, services = grpc.protos_and_services("stimgen.proto")

KEYS = ["left", "right"]
SIDE = 240  # Screen pixels: an integer multiple of the texture's 40.


def fetch_stimuli(address, count):
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub = services.StimgenServiceStub(channel)
        requests = [
            messages.GenerateRequest(model="ica", patch_size=5, seed=seed) for seed in range(count)
        ]
        return [stub.Generate(request, timeout=600).stimulus for request in requests]


def draw_stimulus(window, stimulus):
    textures = np.frombuffer(stimulus.textures, "<f4").reshape(-1, stimulus.side, stimulus.side)
    for texture, x in zip(textures, (-150, 150), strict=True):
        # PsychoPy takes -1 to 1, with the bottom row first. A PIL image would be cut to 8 bits.
        pixels = np.flipud(2 * texture - 1)
        visual.ImageStim(window, pixels, pos=(x, 0), size=SIDE, interpolate=False).draw()


def main(address="127.0.0.1:50051"):
    stimuli = fetch_stimuli(address, count=3)
    with visual.Window((600, 300), units="pix", color="black", checkTiming=False) as window:
        for stimulus in stimuli:
            draw_stimulus(window, stimulus)
            window.flip()
            answer = KEYS.index(event.waitKeys(keyList=KEYS)[0])
            print(f"seed {stimulus.seed}: {'correct' if answer == stimulus.natural else 'wrong'}")


if __name__ == "__main__":
    main(*sys.argv[1:])
