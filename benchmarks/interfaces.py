"""The same jobs through each interface, at the usual size and ten times it."""

import json
import os
import subprocess
import tempfile
import time
import urllib.request
from collections import deque
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

import natstim
from benchmarks.common import datasets, print_table, timed
from natstim import cortex
from natstim.common.folders import fits_folder
from natstim.control.export import export
from natstim.control.reporting import write_report
from natstim.experiment.protocol import protocol_file
from natstim.launch.supervisor import Supervisor, free_ports
from natstim.stimuli.generator import Generator
from natstim.stimuli.request import Request
from tests.console.support import console
from tests.services.display.support import xvfb
from tests.support.processes import NATSTIM
from tests.support.processes import natstim as command


def row(job, **ways):
    """Each way is a function of the scale, 1 or 10."""
    cells = []
    for name in ("python", "grpc", "cli", "console"):
        seconds = [
            timed(lambda s=scale, n=name: ways[n](s))[1] for scale in (1, 10) if name in ways
        ]
        cells.append(" / ".join(f"{each:.2f}" for each in seconds))
    return job, *cells


def console_job(url, action, **arguments):
    """As the page does it: begin, ask until it has ended, and fetch the result."""
    root, _, key = url.partition("#key=")
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def post(name, **body):
        request = urllib.request.Request(f"{root}api/{name}", json.dumps(body).encode(), headers)
        with opener.open(request) as reply:
            return reply.read()

    post("begin", action=action, arguments=arguments)
    while any(job["state"] == "running" for job in json.loads(post("jobs")).values()):
        time.sleep(0.02)
    [job] = json.loads(post("jobs")).values()
    assert job["state"] == "done", job
    post("result", job=job["id"])
    post("dismiss", job=job["id"])


def stimulus_rows(rig, images):
    corpus = natstim.Corpus(images)
    yield row(
        "fit `lp` to 64,000 patches of 8×8, from files",
        python=lambda n: natstim.fit("lp", natstim.Corpus(images), patch_size=8, count=n * 64_000),
        cli=lambda n: command(
            "fit", "lp", "--images", images, "--patch-size=8", "--count", n * 64_000
        ),
    )
    generator = Generator({"photos": corpus}, fits_folder())
    model = generator.model("mec16", 5)

    def requests(n):
        return [Request("mec16", 5, seed) for seed in range(1000 * n)]

    generator.generate(requests(1)[0])
    stimulus = "stimulus", "--model=mec16", "--patch-size=5", "--images", images
    yield row(
        "1,000 `mec16` stimuli of 5×5",
        python=lambda n: deque(map(generator.generate, requests(n)), 0),
        grpc=lambda n: deque(rig.stimgen.generate_many(requests(n)), 0),
        cli=lambda n: command(*stimulus, f"--count={1000 * n}", f"--out={n}.mat"),
    )
    patches = corpus.patches(5, 640_000, seed=1)
    yield row(
        "score 64,000 patches of 5×5 with `mec16`",
        python=lambda n: model.log_density(patches[: 64_000 * n]),
        grpc=lambda n: rig.stimgen.score("mec16", patches[: 64_000 * n]),
    )


def model_rows(rig, images):
    """What a modeller does."""
    corpus, there = natstim.Corpus(images), f"--rig={rig.address}"
    yield row(
        "draw 50,000 patches of 8×8, from files",
        python=lambda n: natstim.Corpus(images).patches(8, n * 50_000),
        cli=lambda n: command(
            "patches",
            "--images",
            images,
            "--patch-size=8",
            f"--count={n * 50_000}",
            f"--out={n}.npy",
        ),
    )
    yield row(
        "import them as samples",
        python=lambda n: natstim.import_samples(np.load(f"{n}.npy"), "a"),
        grpc=lambda n: rig.stimgen.import_samples(
            natstim.import_samples(np.load(f"{n}.npy"), f"b{n}x")
        ),
        cli=lambda n: command("import-samples", f"{n}.npy", f"--name=c{n}x", there),
    )
    yield row(
        "fit `isa` to 5,000 patches of 16×16; the command also probes it",
        python=lambda n: natstim.fit("isa", corpus, patch_size=16, count=5000 * n),
        cli=lambda n: command(
            "explore", "isa", "--images", images, f"--count={5000 * n}", f"--out=isa{n}.html"
        ),
    )
    prior, photograph = natstim.fit("mix64", corpus, patch_size=8), next(corpus.images())
    prior.save("prior.npz")
    noisy = {}
    for n in (1, 10):
        clean = photograph[: 100 * n, :1000]
        noisy[n] = clean + np.random.default_rng(n).normal(0, 0.2, clean.shape)
        Image.fromarray(np.uint8(np.clip(128 + 40 * (noisy[n] - clean.mean()), 0, 255))).save(
            f"{n}.png"
        )
    yield row(
        "denoise 100,000 pixels with `mix64`",
        python=lambda n: cortex.denoise(noisy[n], prior),
        cli=lambda n: command("denoise", f"{n}.png", "--model=prior.npz"),
    )


def write_protocols():
    for n in (1, 10):
        text = protocol_file("exp1").read_text("utf-8").replace("cell = 30", f"cell = {30 * n}")
        Path(f"{n}.toml").write_text(text.replace("model = 20", f"model = {20 * n}"), "utf-8")


def session_rows(rig, in_console):
    rig.prepare("1.toml", "to fit the models")
    sessions, there = {}, f"--rig={rig.address}"
    yield row(
        "make and store a session of 660 trials",
        grpc=lambda n: sessions.update({n: rig.prepare(f"{n}.toml", f"p{n}")}),
    )
    yield row("preview it", console=lambda n: in_console("preview", protocol=f"{n}.toml"))
    yield row(
        "run it, simulated", cli=lambda n: command("run", f"{n}.toml", f"--subject=p{n}", there)
    )
    sessions = {n: [rig.logger.session(each.session.id)] for n, each in sessions.items()}

    def download(kind, n):
        in_console("download", kind=kind, sessions=[sessions[n][0].session.id])

    for kind in ("csv", "bids", "mat", "stimuli", "bundle"):
        yield row(
            f"export it as `{kind}`",
            grpc=lambda n, k=kind: export(rig.logger, k, f"a{n}.{k}", sessions[n]),
            cli=lambda n, k=kind: command(
                "export", f"--format={k}", f"--out=b{n}.{k}", f"--subject=p{n}", there
            ),
            console=partial(download, kind),
        )
    yield row(
        "remake the bundle", cli=lambda n: command("remake", f"b{n}.bundle", "--images", images())
    )
    yield row(
        "report on it",
        grpc=lambda n: write_report(rig.logger, f"a{n}.html", sessions[n], stimgen=rig.stimgen),
        cli=lambda n: command("report", f"--out=b{n}.html", f"--subject=p{n}", there),
        console=partial(download, "report"),
    )
    yield row("predict it", cli=lambda n: command("predict", f"{n}.toml", "--images", images()))


def upkeep_rows(rig, in_console):
    """On all that the rows above have stored."""
    there = f"--rig={rig.address}"
    jobs = {
        "back up": (
            lambda: rig.logger.backup(Path("a.sqlite")),
            lambda: command("backup", "--out=b.sqlite", there),
            lambda: in_console("backup"),
        ),
        "verify": (rig.logger.verify, lambda: command("verify", there)),
        "restore": (
            lambda: rig.logger.restore(Path("a.sqlite")),
            lambda: command("restore", "b.sqlite", there),
        ),
    }
    size = f"{rig.logger.storage().database_bytes / 1e6:.0f} MB"
    for job, ways in jobs.items():
        yield (
            f"{job} {size}",
            "",
            *(f"{timed(way)[1]:.2f}" for way in ways),
            *[""] * (3 - len(ways)),
        )


def images():
    return datasets().absolute() / "vanhateren"


def from_an_empty_cache():
    with xvfb() as screen:
        began = time.perf_counter()
        options = {"stderr": subprocess.PIPE, "text": True, "env": screen.environment}
        with subprocess.Popen([*NATSTIM, "demo"], **options) as demo:
            assert any(line.startswith("Running") for line in demo.stderr)
            yield "`natstim demo`, until its window is up", f"{time.perf_counter() - began:.1f}", 5
            demo.terminate()

    def experiment_1():
        with Supervisor(Path("cold"), free_ports(), True, [str(images())]) as rig:
            command("run", "exp1", "--subject=007", f"--rig={rig.address}")

    yield "start a simulated rig, and run `exp1`", f"{timed(experiment_1)[1]:.1f}", 60


def main():
    os.environ["NATSTIM_DATASETS"] = str(datasets().absolute())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(NATSTIM_HOME=folder, NATSTIM_LOG="warning")
        print_table(("from an empty cache", "seconds", "target"), from_an_empty_cache())
        write_protocols()
        with (
            Supervisor(Path("data"), free_ports(), True, [str(images())]) as children,
            console("1.toml", "10.toml", "--rig", children.address) as url,
        ):
            rig, in_console = natstim.Rig(str(children.address)), partial(console_job, url)
            print_table(
                ("seconds: usual size / ten times", "Python", "gRPC", "command line", "console"),
                chain(
                    stimulus_rows(rig, images()),
                    model_rows(rig, images()),
                    session_rows(rig, in_console),
                    upkeep_rows(rig, in_console),
                ),
            )


if __name__ == "__main__":
    main()
