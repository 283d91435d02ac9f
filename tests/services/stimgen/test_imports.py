import hashlib
from contextlib import closing

import numpy as np
import pytest

import natstim
from natstim.control.null_levels import null_levels
from natstim.errors import InputError, StateError
from natstim.experiment.protocol import load_protocol
from natstim.models.samples import Samples
from natstim.rpc.stimgen_messages import pack_stimuli
from natstim.stimuli.generator import Generator
from natstim.stimuli.importing import import_samples
from natstim.stimuli.request import Request, SampleRange
from natstim_stimgen.streams import LONG_STREAM, Streams
from tests.support.processes import service

CORPUS = natstim.Corpus.builtin()


def samples(seed, name="mine"):
    return import_samples(np.random.default_rng(seed).normal(size=(640, 3, 3)), name)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stimgen")
    natstim.fit("l2", CORPUS.subset([0, 1]), patch_size=3).save(folder / "models" / "pilot.npz")
    return folder


@pytest.fixture(scope="module")
def client(folder):
    with (
        service("stimgen", folder / "data", "--models", folder / "models") as (address, _),
        natstim.StimgenClient(address) as client,
    ):
        yield client


def test_samples_are_offered_at_once_and_replaced_only_when_asked(client, folder):
    first, second = samples(0), samples(1)
    assert (
        client.import_samples(first).digest == client.import_samples(first).digest == first.digest
    )
    assert [each.name for each in client.models() if each.imported and each.shuffles] == ["mine"]
    assert client.generate("l2", 3, 0, reference="mine").reference_digest == first.digest
    with pytest.raises(StateError, match="--overwrite"):
        client.import_samples(second)
    client.import_samples(second, overwrite=True)
    stimulus = client.generate("l2", 3, 0, reference="mine", natural=0)
    assert stimulus.reference_digest == second.digest
    assert stimulus.sources == ("samples:mine", "shuffle:l2")
    with pytest.raises(InputError, match="640 samples of 3×3, and 704 are needed"):
        client.check([Request("mine", 3, 0, model_samples=SampleRange(0, 640))])
    with (
        service("stimgen", folder / "data") as (address, _),
        natstim.StimgenClient(address) as restarted,
    ):
        assert restarted.generate("mine", 3, 0).model_digest == second.digest


def test_a_saved_model_tells_its_corpus_and_has_its_likelihood_measured(client):
    saved, fitted = client.fit("pilot", 3), client.fit("l2", 3)
    assert (saved.corpus_digest, fitted.corpus_digest) == (
        CORPUS.subset([0, 1]).digest,
        CORPUS.digest,
    )
    assert 0 < saved.bits_over_gaussian < fitted.bits_over_gaussian
    stimulus = client.generate("pilot", 3, 0)
    assert stimulus.model_corpus_digest == saved.corpus_digest != stimulus.corpus_digest


def test_a_models_file_and_the_images_make_the_same_stimulus_elsewhere(client, tmp_path):
    (tmp_path / "l2.npz").write_bytes(client.model_file("l2", 3))
    generator = Generator(
        {"builtin": CORPUS}, tmp_path, {("l2", 3): natstim.load(tmp_path / "l2.npz")}
    )
    request = Request("l2", 3, 1, morph=0.5, contrast=0.5, kinds=["model", "reference", "model"])
    assert (
        generator.generate(request).pixel_hash == next(client.generate_many([request])).pixel_hash
    )
    first = CORPUS.files[0]
    assert client.images()[0] == (first.name, hashlib.sha256(first.read_bytes()).hexdigest())


def test_null_levels_are_given_for_the_cells_that_have_one(client):
    protocol = load_protocol("exp4")
    task = protocol.task_for(protocol.cells()[0])
    cells = [(task, task.request("l2", each)) for each in ("unperturbed", "high-contrast")]
    fair, flawed = null_levels(client, cells)
    assert fair is None
    assert flawed > 0.9


class TooLargeToSend(Samples):
    def __reduce__(self):
        raise AssertionError("A model that no stream uses was copied to another process.")


@pytest.mark.acceptance
def test_the_processes_of_long_streams_get_just_the_models_that_are_asked_for(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(Streams, "_processes", 2)
    generator = Generator({"builtin": CORPUS}, tmp_path)
    generator.offer(TooLargeToSend(name="unused", patch_size=3, patches=samples(0).patches))
    with closing(Streams()) as streams:
        # A model that is new to the processes, then another, then a replacement for the first.
        for seed, name in enumerate(("mine", "yours", "mine")):
            generator.offer(model := samples(seed, name))
            request = Request(name, 3, seed)
            [expected] = pack_stimuli([generator.generate(request)]).stimuli
            digests = {(name, 3, ""): model.digest}
            # Until they have started, the stream is made without them.
            streams._started_pool(generator, digests).submit(int).result()
            replies = list(streams.replies(generator, [request] * 2000, LONG_STREAM, digests))
            assert replies[-1].stimuli[-1] == expected
