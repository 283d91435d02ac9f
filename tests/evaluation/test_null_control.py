from dataclasses import replace

import numpy as np
import pytest

import natstim
from natstim.common.progress import silent
from natstim.evaluation.null_control import is_fair, measure_null, null_control, null_level
from natstim.evaluation.tasks import arrangements_of
from natstim.evaluation.trial_critic import judge_trials
from natstim.experiment.protocol import Protocol, builtin_protocols, load_protocol
from natstim.stimuli.generator import Generator
from natstim.stimuli.importing import import_samples
from natstim.stimuli.recipe import Recipe, tile
from natstim.stimuli.request import Request
from natstim.stimuli.stimulus import scale_contrast

TASKS = [("choice", 2), ("choice", 4), ("intervals", 2), ("oddity", 3), ("abx", 2), ("yes-no", 2)]


@pytest.fixture(scope="module")
def corpus():
    return natstim.Corpus.builtin()


@pytest.fixture(scope="module")
def pool(corpus):
    return corpus.patches(3, 20_000)


@pytest.fixture(scope="module")
def fitted(pool):
    return {name: natstim.fit(name, pool) for name in ("rnd", "l2", "mec4", "mix4")}


def trial_of(task, count, model, size=3, condition="unperturbed", **settings):
    protocol = Protocol(
        name="null", models=[model], patch_sizes=[size], task=task, alternatives=count, **settings
    )
    task = protocol.task_for(protocol.cells()[0])
    return task.request(model, condition), arrangements_of(task)


@pytest.mark.parametrize(("task", "count"), TASKS)
def test_in_every_task_the_critic_sees_through_a_model_unless_it_is_perfect(
    fitted, pool, task, count
):
    trial = trial_of(task, count, "rnd")
    photographs = Recipe(fitted["rnd"], pool).textures
    assert judge_trials(photographs, photographs, *trial, trials=100).share_correct > 0.9
    perfect = null_control(fitted["rnd"], *trial, trials=200)
    assert (perfect.chance, perfect.above_chance) == (1 / count, False)


@pytest.mark.parametrize("name", ["mix4", "mec4"])
def test_four_alternatives_are_fair_and_a_component_drawn_for_each_shuffle_is_caught(fitted, name):
    model, request = fitted[name], Request(name, 3, 0, alternatives=4)
    assert not null_control(model, request, trials=400).above_chance

    def each_by_itself(request):
        rng = np.random.default_rng(request.seed)
        natural = model.sample(64, rng)
        sets = [model.shuffles(natural, 1, rng)[0] for _ in range(3)]
        sets.insert(request.natural, natural)
        return tile(np.array(sets))

    assert judge_trials(each_by_itself, each_by_itself, request, trials=200).share_correct > 0.5


@pytest.mark.parametrize("name", ["rnd", "l2", "mix4"])
def test_a_planted_difference_of_five_percent_in_contrast_is_caught(fitted, name):
    recipe = Recipe(fitted[name], fitted[name].sample(30_000))

    def planted(request):
        textures = recipe.textures(request)
        textures[request.natural] = scale_contrast(textures[request.natural], 0.95)
        return textures

    assert judge_trials(planted, planted, Request(name, 3, 0), trials=300).above_chance


def test_the_papers_high_contrast_cut_is_caught_and_its_correction_is_cleared(fitted):
    request = Request("l2", 3, 0, manipulations=["high-contrast"])
    assert null_control(fitted["l2"], request, trials=200).share_correct > 0.9
    corrected = replace(request, manipulations=["high-contrast-corrected"])
    assert not null_control(fitted["l2"], corrected, trials=500).above_chance


@pytest.mark.parametrize("name", ["rnd", "mec4"])
def test_a_morph_of_the_papers_shuffle_can_be_a_cue_and_an_independent_one_is_none(fitted, name):
    request = Request(name, 3, 0, morph=0.5)
    assert not is_fair(fitted[name], request)
    assert null_control(fitted[name], request).above_chance
    assert not null_control(
        fitted[name], replace(request, manipulations=["independent"])
    ).above_chance


def test_the_corpuss_own_patches_imported_as_samples_are_at_chance(corpus):
    fresh, pool = import_samples(corpus.patches(3, 128_000, 1), "a"), corpus.patches(3, 128_000, 0)
    # The critic is tested on other patches than it was trained on, as in a session.
    halves = (
        Recipe(replace(fresh, patches=fresh.patches[half::2]), pool[half::2]).textures
        for half in (0, 1)
    )
    verdict = judge_trials(*halves, Request("a", 3, 0), trials=600)
    assert abs(verdict.standard_errors) < 3


def test_a_level_is_measured_once_and_only_where_the_procedure_may_add_a_cue(corpus, tmp_path):
    generator = Generator({"builtin": corpus}, tmp_path)
    assert null_level(generator, Request("l2", 3, 0, manipulations=["binary"]), (), silent) is None
    assert not list(tmp_path.glob("*/null-*"))
    flawed = Request("l2", 3, 0, manipulations=["high-contrast"])
    level = null_level(generator, flawed, (), silent)
    assert level > 0.9
    generator.run = None
    assert null_level(generator, replace(flawed, seed=5, natural=1), (), silent) == level


def has_the_papers_flaw(request):
    """Its cut in contrast, its matching of contrast, or its MEC shuffle of two alternatives."""
    two_of_one_set = request.alternatives == 2 and not request.kinds
    return bool(
        {"high-contrast", "contrast-match"} & set(request.manipulations)
        or (request.model.startswith("mec") and two_of_one_set)
    )


@pytest.fixture(scope="module")
def generator(corpus, tmp_path_factory):
    return Generator({"builtin": corpus}, tmp_path_factory.mktemp("fits"))


def check_cell(generator, request, arrangements):
    model = generator.model(request.model, request.patch_size)
    verdict = measure_null(generator, request, arrangements, silent)
    level = null_level(generator, request, arrangements, silent)
    assert verdict.trials >= 200
    if has_the_papers_flaw(request):
        assert not is_fair(model, request), request
        assert level == (verdict.share_correct if verdict.above_chance else None)
        if "high-contrast" in request.manipulations and request.model in ("rnd", "ica"):
            assert level is not None, request
    else:
        assert not verdict.above_chance, (request, verdict)
        assert level is None


@pytest.mark.acceptance
@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", builtin_protocols())
def test_every_shipped_protocol_is_at_chance_or_has_its_level_measured(generator, name):
    protocol = load_protocol(name)
    rule = protocol.adaptive
    assert protocol.cells()
    for cell in protocol.cells():
        for tracked in [((rule.vary, level),) for level in rule.levels] if rule else [()]:
            task = protocol.task_for(cell._replace(levels=cell.levels + tracked))
            # A small mixture stands in for the large ones, which take minutes to fit.
            model = "mix16" if cell.model.startswith("mix") else cell.model
            check_cell(generator, task.request(model, cell.condition), arrangements_of(task))


@pytest.mark.acceptance
@pytest.mark.parametrize(("task", "count"), TASKS)
def test_every_task_is_at_chance_with_every_kind_of_model(generator, task, count):
    for model in ("ica", "lp", "mec16", "mix16", "isa", "ips", "gps"):
        check_cell(generator, *trial_of(task, count, model, 4))
    for condition in ("binary", "sample-scramble", "global-scramble", "high-contrast-corrected"):
        check_cell(generator, *trial_of(task, count, "l2", 4, condition))
    check_cell(generator, *trial_of(task, count, "l2", 4, morph=0.5))
    check_cell(generator, *trial_of(task, count, "ica", 4, "independent", morph=0.5))
    check_cell(generator, *trial_of(task, count, "mix16", 4, reference="l2"))
