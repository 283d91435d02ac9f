"""The patch sizes over which a model's trials are added up, to compare it with other models.

Larger patches are easier, so models are compared only at sizes that they share. What is shared
is decided within a session, so that no session takes trials out of another's figures.
"""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from natstim.analysis.paper import COMPARED_SIZES, SIZES, is_paper_model
from natstim.analysis.trials import SESSION

_RUN = [*SESSION, "condition", "model"]

Sizes = frozenset[int]
SizesByModel = dict[str, set[int]]


def spell_sizes(sizes: Iterable[int]) -> str:
    return " ".join(map(str, sorted(set(sizes))))


def label_shared_sizes(trials: pd.DataFrame) -> pd.DataFrame:
    """Add `patch_sizes`, the sizes at which a trial's model is compared, and `shared`, whether
    the trial's own size is one of them."""
    numbers = trials.groupby([*_RUN, "patch_size"], sort=False).ngroup()
    firsts = trials.loc[~numbers.duplicated(), [*_RUN, "patch_size", "session_finished"]]
    cells = list(firsts.itertuples(index=False, name=None))
    sessions: dict[tuple[str, ...], SizesByModel] = defaultdict(lambda: defaultdict(set))
    protocols: dict[tuple[str, ...], SizesByModel] = defaultdict(lambda: defaultdict(set))
    for subject, session, protocol, condition, model, size, _ in cells:
        sessions[subject, session, protocol, condition][model].add(size)
        protocols[protocol, condition][model].add(size)

    meant = []
    for subject, session, protocol, condition, model, _, finished in cells:
        # What an unfinished session would have shown is known only from the protocol's others.
        own = sessions[subject, session, protocol, condition]
        models = own if finished == 1 else protocols[protocol, condition]
        meant.append((condition, model, Sizes(set.intersection(*models.values()) or models[model])))
    meant = _as_in_the_paper(meant)

    seen: dict[tuple[str, str, Sizes], set[int]] = defaultdict(set)
    for key, size in zip(meant, firsts["patch_size"], strict=True):
        seen[key] |= {size} & key[2]
    labels = pd.Series([spell_sizes(seen[key]) for key in meant], dtype=str)
    shared = pd.Series(
        [size in key[2] for key, size in zip(meant, firsts["patch_size"], strict=True)], dtype=bool
    )
    return trials.assign(
        patch_sizes=numbers.map(labels).astype(str), shared=numbers.map(shared).astype(bool)
    )


def _as_in_the_paper(meant: list[tuple[str, str, Sizes]]) -> list[tuple[str, str, Sizes]]:
    """Only MEC had 8×8 in Experiment 1, and the paper leaves it out to compare all its models."""
    without_8 = {condition for condition, _, sizes in meant if sizes == Sizes(COMPARED_SIZES)}
    return [
        (condition, model, Sizes(COMPARED_SIZES))
        if condition in without_8 and is_paper_model(model) and sizes == Sizes(SIZES)
        else (condition, model, sizes)
        for condition, model, sizes in meant
    ]
