"""No claim is shown on Gaussian images, and those of the manual are on photographs."""

import numpy as np
import pytest

import natstim
from benchmarks.cortex_findings import MODELS, model_findings
from natstim.cortex.comparison import Comparison
from natstim.cortex.findings import findings
from tests.cortex.noise import KINDS


def noise(kind, images, side):
    rng = np.random.default_rng(list(KINDS).index(kind))
    return natstim.Corpus.from_arrays([KINDS[kind](rng, side) for _ in range(images)])


def shown(found):
    assert found
    assert all(np.isfinite([each.estimate.value, each.control.value]).all() for each in found)
    return [each.claim.text for each in found if each.shown]


@pytest.fixture
def few_patches(monkeypatch):
    monkeypatch.setattr("natstim.cortex.study.PATCHES", 4000)


@pytest.mark.usefixtures("few_patches")
@pytest.mark.parametrize(
    ("name", "size", "kind"),
    [
        ("ica", 6, "log-gaussian"),
        ("ica", 6, "eight-bit"),
        ("isa", 6, "varied"),
        ("coherence", 6, "log-gaussian"),
        ("v2", 8, "varied"),
    ],
)
def test_small_fits_to_noise_show_nothing(name, size, kind):
    assert shown(findings(Comparison.of_new_model(name, noise(kind, 10, 96), size, 4000))) == []


@pytest.mark.usefixtures("few_patches")
@pytest.mark.acceptance
def test_a_fit_as_small_shows_what_is_in_photographs():
    comparison = Comparison.of_new_model("ica", photographs(), 6, 4000)
    assert {"sparse", "energies correlate"} <= set(shown(findings(comparison)))


def photographs():
    images = natstim.Corpus.builtin().images()
    return natstim.Corpus.from_arrays(
        np.exp(half) for one in images for half in np.array_split(one, 2)
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("isa", {"components": 9, "group_size": 3}),
        ("sparse", {"components": 8, "atoms": 11, "penalty": 0.7}),
    ],
)
def test_a_saved_models_control_has_its_options(name, options):
    corpus = noise("varied", 2, 48)
    model = natstim.fit(name, corpus, patch_size=4, count=1000, seed=3, **options)
    control = Comparison.of_saved_model(model, corpus, 1000).control
    assert control.model.digest == (
        natstim.fit(name, control.corpus, patch_size=4, count=1000, seed=3, **options).digest
    )
    assert control.model.digest != model.digest


@pytest.mark.acceptance
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("name", MODELS)
def test_noise_shows_nothing_at_full_size(name):
    assert shown(model_findings(name, noise("log-gaussian", 16, 256))) == []


@pytest.mark.acceptance
@pytest.mark.parametrize("kind", ["varied", "eight-bit"])
@pytest.mark.parametrize("name", MODELS)
def test_other_noise_shows_nothing(name, kind):
    size = {"mrf": 4, "v2": 12}.get(name, 8)
    assert shown(findings(Comparison.of_new_model(name, noise(kind, 12, 192), size, 10_000))) == []


@pytest.mark.acceptance
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("name", "not_shown"),
    [("ica", {"band-pass", "a surround suppresses"}), ("sparse", {"band-pass"})],
)
def test_the_documented_findings_stand(name, not_shown, datasets):
    found = model_findings(name, natstim.Corpus(datasets / "vanhateren"))
    assert {each.claim.text for each in found if not each.shown} == not_shown


@pytest.mark.acceptance
def test_isa_cells_are_complex_cells(datasets):
    found = model_findings("isa", natstim.Corpus(datasets / "vanhateren"))
    values = {each.claim.text: each.estimate.value for each in found}
    assert values["complex cells tolerate a change of phase"] >= 0.6
    assert values["complex cells are selective for orientation"] < 0.05
