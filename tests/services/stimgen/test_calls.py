import hashlib
import re
import shutil
import subprocess
import sys

import grpc
import numpy as np
import pytest

import natstim
from natstim.common.arrays import MAX_SEED
from natstim.errors import InputError, NotFoundError
from natstim.rpc.stimgen_messages import MAX_PATCH_BYTES, pack_patches
from natstim.stimuli.generator import Generator
from natstim.stimuli.manipulations import MANIPULATIONS
from natstim.stimuli.request import Request
from natstim.v1 import stimgen_pb2 as pb
from natstim_stimgen.corpora import open_corpora
from natstim_stimgen.streams import LONG_STREAM
from tests.support.processes import service

BUILTIN = natstim.Corpus.builtin()
NOT_FOUND, INVALID = grpc.StatusCode.NOT_FOUND, grpc.StatusCode.INVALID_ARGUMENT


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stimgen")
    for name, file in zip(("woods", "second"), BUILTIN.files, strict=False):
        (folder / name).mkdir()
        shutil.copy(file, folder / name)
    natstim.fit("l2", BUILTIN.patches(8, 3000, seed=1)).save(folder / "fits" / "pilot-8x8.npz")
    return folder


@pytest.fixture(scope="module")
def client(folder):
    flags = "--images", folder / "woods", "--images", f"town={folder / 'second'}"
    with (
        service("stimgen", folder / "cache", *flags, "--models", folder / "fits") as (address, _),
        natstim.StimgenClient(address) as client,
    ):
        yield client


def test_corpora_are_listed_and_chosen_by_name(client, folder):
    corpora = client.corpora()
    listed = [(each.name, each.images, each.builtin) for each in corpora]
    assert listed == [("woods", 1, False), ("town", 1, False), ("builtin", len(BUILTIN), True)]
    assert corpora[1].digest == natstim.Corpus(folder / "second").digest
    default, town = (client.generate("natural", 3, 1, corpus=name) for name in ("", "town"))
    assert (default.corpus, town.corpus, town.corpus_digest) == ("woods", "town", corpora[1].digest)
    assert default.pixel_hash != town.pixel_hash


def test_two_corpora_cannot_have_one_name(folder):
    with pytest.raises(InputError, match="already a corpus called 'woods'"):
        open_corpora([str(folder / "woods"), f"woods={folder / 'second'}"], None)


def test_manipulations_are_listed_with_descriptions(client):
    listed = client.manipulations()
    assert [each.name for each in listed] == MANIPULATIONS.names()
    assert all(each.description.endswith(".") for each in listed)


def test_models_are_listed_with_held_out_likelihoods(client, folder):
    fit = client.fit("l2", 3)
    corpus = natstim.Corpus(folder / "woods")
    model = natstim.fit("l2", corpus.patches(3, 64_000, seed=0))
    assert fit.digest == model.digest
    held_out = corpus.patches(3, 64_000, seed=MAX_SEED)
    assert fit.log_likelihood == pytest.approx(model.log_density(held_out).mean())
    np.testing.assert_array_equal(client.filters("l2", 3), model.filters)
    assert client.filters("gps", 3) is None
    assert not client.fit("gps", 3).HasField("log_likelihood")

    models = {each.name: each for each in client.models()}
    assert fit in models["l2"].fits
    assert [(models[name].shuffles, models[name].scores) for name in ("l2", "gps", "tica")] == [
        (True, True),
        (True, False),
        (False, False),
    ]
    assert [(each.patch_size, each.saved) for each in models["pilot"].fits] == [(8, True)]
    assert not any(each.fits for each in client.models("town") if each.name == "l2")


def test_every_field_arrives_and_the_textures_are_the_librarys(client, folder):
    request = Request("l2", 3, MAX_SEED, 4, ("binary", "high-contrast"), "woods", 0, 0, True, 0.5)
    remote = client.generate(**vars(request))
    local = Generator({"woods": natstim.Corpus(folder / "woods")}, folder / "own").generate(request)
    np.testing.assert_array_equal(remote.textures, local.textures)
    assert vars(remote) | {"textures": None} == vars(local) | {"textures": None}


def test_a_bare_request_gets_the_defaults_and_a_pixel_hash(client):
    stimulus = client.stub.Generate(pb.GenerateRequest(model="l2", patch_size=3)).stimulus
    assert (stimulus.alternatives, stimulus.side, len(stimulus.textures)) == (
        2,
        24,
        2 * 24 * 24 * 4,
    )
    assert stimulus.pixel_hash == hashlib.sha256(stimulus.textures).hexdigest()
    assert stimulus.pixel_hash == client.generate("l2", 3, 0).pixel_hash


def test_a_long_stream_is_in_order_and_equals_single_calls(client):
    requests = [Request(("l2", "gps")[seed % 2], 3, seed) for seed in range(2 * LONG_STREAM)]
    # The second stream finds the processes that the first has started.
    first, second = (list(client.generate_many(requests)) for _ in range(2))
    assert [each.seed for each in second] == list(range(len(requests)))
    assert [each.pixel_hash for each in first] == [each.pixel_hash for each in second]
    for seed in (0, 1001, len(requests) - 1):
        assert second[seed].pixel_hash == client.generate(**vars(requests[seed])).pixel_hash


def test_count_streams_consecutive_seeds(client):
    wanted = pb.GenerateManyRequest(requests=[{"model": "l2", "patch_size": 3, "seed": 5}], count=3)
    seeds = [each.seed for reply in client.stub.GenerateMany(wanted) for each in reply.stimuli]
    assert seeds == [5, 6, 7]


def test_64000_patches_of_8_by_8_arrive_whole(client, folder):
    patches, model = BUILTIN.patches(8, 64_000, seed=2), natstim.load(folder / "fits/pilot-8x8.npz")
    np.testing.assert_allclose(client.score("pilot", patches), model.log_density(patches))
    in_one_call = pb.ScoreRequest(model="pilot", patches=pack_patches(patches))
    scores = client.call(client.stub.Score, in_one_call).log_densities
    np.testing.assert_allclose(scores, model.log_density(patches))
    np.testing.assert_allclose(
        client.shuffle("pilot", patches, seed=3), model.shuffle(patches, seed=3), atol=1e-12
    )


def test_a_bad_patch_far_into_a_large_set_can_be_found(client):
    patches = np.ones((20_000, 8, 8))
    patches[17_000, 3, 3] = np.nan
    with pytest.raises(InputError, match="holds nan") as refusal:
        client.score("pilot", patches)
    assert sum(map(int, re.findall(r"(?i)patch (\d+)", str(refusal.value)))) == 17_000


def test_too_many_patches_are_refused_with_both_sizes(client):
    count = MAX_PATCH_BYTES // 512 + 1
    sizes = f"{count * 512:,} bytes.*{MAX_PATCH_BYTES:,}"
    with pytest.raises(InputError, match=sizes):
        client.score("pilot", np.zeros((count, 8, 8)))
    request = pb.ScoreRequest(model="pilot", patches={"size": 8, "values": bytes(count * 512)})
    with pytest.raises(InputError, match=sizes):
        client.call(client.stub.Score, request)


def generate(**fields):
    return "Generate", pb.GenerateRequest(**{"model": "ica", "patch_size": 7} | fields)


def many(count, **fields):
    requests = [generate()[1], generate(**fields)[1]]
    return "GenerateMany", pb.GenerateManyRequest(requests=requests, count=count)


def score(model, patches):
    return "Score", pb.ScoreRequest(model=model, patches=patches)


REFUSALS = [
    (generate(model="icaa"), NOT_FOUND, "Did you mean 'ica'"),
    (generate(model="../fits/pilot-8x8.npz"), NOT_FOUND, "Unknown model"),
    (generate(corpus="../second"), NOT_FOUND, "Allowed: woods, town, builtin"),
    (generate(manipulations=["blur"]), NOT_FOUND, "Unknown manipulation 'blur'"),
    (generate(model="tica"), INVALID, "has no shuffle"),
    (generate(model="mec64", patch_size=32), INVALID, "limit is 16 components"),
    (generate(model="mix2", patch_size=17), INVALID, "from 2 to 16"),
    (generate(patch_size=0), INVALID, "patch_size must be from 2 to 32"),
    (generate(alternatives=0), INVALID, "alternatives must be from 2 to 8"),
    (generate(seed=2**60), INVALID, "seed must be"),
    (generate(binary_white=float("nan")), INVALID, "binary_white"),
    (many(50_001), INVALID, "100,000, not 100,002"),
    (many(0), INVALID, "count must be"),
    (many(2, seed=MAX_SEED), INVALID, "last seed"),
    (many(1, model="nope"), NOT_FOUND, "Unknown model"),
    (("Fit", pb.FitRequest(model="natural", patch_size=99)), INVALID, "from 2 to 32"),
    (("Fit", pb.FitRequest(model="ica", patch_size=7, corpus="x")), NOT_FOUND, "Unknown corpus"),
    (score("ica", pack_patches(np.full((3, 7, 7), np.nan))), INVALID, "Patch 0 holds nan"),
    (score("ica", {"size": 7, "values": b"12345678"}), INVALID, "whole patches"),
    (score("ica", None), INVALID, "from 2 to 32"),
    (score("gps", pack_patches(np.zeros((3, 7, 7)))), INVALID, "has no density"),
]


@pytest.mark.parametrize(("call", "code", "message"), REFUSALS, ids=[row[2] for row in REFUSALS])
def test_a_bad_request_gets_its_status_code_before_any_fit(client, folder, call, code, message):
    method, request = call
    with pytest.raises(grpc.RpcError) as refusal:
        next(iter(getattr(client.stub, method)(request, timeout=30)))
    assert refusal.value.code() == code
    assert message in refusal.value.details()
    assert not list(folder.glob("cache/*/*7x7*"))


def test_check_refuses_as_generate_does_and_fits_nothing(client, folder):
    client.check([Request("mec16", 7, 0), Request("natural", 7, 0), Request("pilot", 8, 0)])
    with pytest.raises(NotFoundError, match="has patch size 8, not 7"):
        client.check([Request("ica", 7, 0), Request("pilot", 7, 0)])
    assert not list(folder.glob("cache/*/*7x7*"))


def test_importing_the_client_loads_no_heavy_library():
    code = "import sys, natstim; natstim.StimgenClient; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "pandas", "matplotlib", "pyglet"} & set(loaded)
