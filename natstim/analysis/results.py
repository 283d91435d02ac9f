"""Every number of the report, as DataFrames."""

from collections.abc import Callable

import pandas as pd

from natstim.analysis import (
    accuracy,
    across_datasets,
    checks,
    contrasts,
    exclusions,
    ranks,
    thresholds,
)
from natstim.analysis.datasets import Dataset, split
from natstim.analysis.exclusions import PARTICIPANT
from natstim.analysis.naming import listing
from natstim.analysis.trials import tidy
from natstim.errors import InputError, StateError, check_choice


class Results:
    """Analyse a trial table.

    Test trials are split into data sets, within which everything but the factors was the same.
    Most tables begin with columns that name the data set: `pool` (its number), `protocol`,
    `corpus`, `simulated` and `alternatives`. Scores and their intervals are in percent.

    Parameters
    ----------
    trials : DataFrame
        From `read_trials` or `natstim.control.export.trial_table`.
    keep_second_looks : bool
        Whether to score trials that were cut off and shown again.
    all_trials : DataFrame, optional
        If `trials` is only part of a study, the whole, on which its exclusion rules are judged.

    Attributes
    ----------
    trials : DataFrame
        Every trial once, in the order shown, even those that are left out.
    pools : list of Dataset
        The data sets, people first.

    Examples
    --------
    >>> results = Results(read_trials("trials.csv"))
    >>> scores = results.by("model", "patch_size")
    """

    def __init__(
        self,
        trials: pd.DataFrame,
        *,
        keep_second_looks: bool = False,
        all_trials: pd.DataFrame | None = None,
    ) -> None:
        self.trials = tidy(trials)
        self.repeats = len(trials) - len(self.trials)
        """How many rows were second copies of a trial, and so counted once."""
        judged = exclusions.participants(self.trials if all_trials is None else tidy(all_trials))
        ours = pd.MultiIndex.from_frame(self.trials[PARTICIPANT])
        everyone = pd.MultiIndex.from_frame(judged[PARTICIPANT])
        self._participants = judged[everyone.isin(ours.unique())].reset_index(drop=True)
        aside = self.trials["set_aside"] != ""
        excluded = ~aside & ours.isin(everyone[judged["excluded"] != ""])
        self.included = self.trials[~aside & ~excluded]
        """The trials of sessions that are neither set aside nor an excluded participant's."""
        self.pools = split(self.included[self.included["phase"] == "test"], keep_second_looks)
        if not self.pools:
            failed = self.exclusions()
            names = listing(failed["subject"].astype(str) + ": " + failed["excluded"].astype(str))
            by_rules = (
                f", {excluded.sum():,} are of excluded participants ({names})" if names else ""
            )
            raise StateError(
                f"There are no test trials to analyse: of {len(aside):,} answered trials, "
                f"{aside.sum():,} are in sessions set aside{by_rules} and "
                f"{len(self.included):,} are training or attention trials."
            )

    def cells(self, per_observer: bool = False) -> pd.DataFrame:
        """Score each combination of condition, model, patch size and the other factors.

        Parameters
        ----------
        per_observer : bool
            Give each observer rows of their own. It means the same in the other methods.

        Returns
        -------
        DataFrame
            The factors, then the scores that `by` lists.
        """
        return self._gather(lambda data: accuracy.cells(data, per_observer))

    def by(self, *factors: str, per_observer: bool = False) -> pd.DataFrame:
        """Score each combination of some factors, adding up over all others.

        Parameters
        ----------
        *factors : str
            `condition`, `model`, `patch_size`, a factor that was varied, a participant's field,
            `session` or `study_place`. A data set that lacks one has no rows.
        per_observer : bool
            Give each observer rows of their own.

        Returns
        -------
        DataFrame
            The factors, then `observers`, `trials`, `correct`, `percent_correct`, `ci_low`,
            `ci_high`, `p_value`, `stars`, `d_prime`, `null_percent`, `p_chance` and, for yes-no,
            `criterion`.
        """
        if not factors:
            raise InputError('Name at least one factor, as in by("model").')
        by = list(dict.fromkeys(["subject"] * per_observer + list(factors)))
        return self._gather(lambda data: accuracy.score(data.trials, by, data), *factors)

    def models(self, per_observer: bool = False) -> pd.DataFrame:
        """Score each condition and model, over the patch sizes that the models share.

        Parameters
        ----------
        per_observer : bool

        Returns
        -------
        DataFrame
            `condition`, `model`, `patch_sizes` and the scores that `by` lists. A model has a row
            for each set of sizes at which it is compared. Adaptive data give no rows.
        """
        return self._gather(lambda data: accuracy.models(data, per_observer))

    def observer_intervals(self) -> pd.DataFrame:
        """Give each row of `models` an interval that takes the observers as the sample."""
        return self._gather(contrasts.observer_intervals)

    def contrasts(self, factor: str = "model") -> pd.DataFrame:
        """Compare each level of a factor with each later one, over observers.

        Parameters
        ----------
        factor : str
            As for `by`. Conditions are compared as in `conditions`. Simulated observers give no
            rows for a duration, size or place, of which they know nothing.

        Returns
        -------
        DataFrame
            The level, the level it is `against`, and their `difference` in percentage points,
            with `ci_low`, `ci_high`, `p_value` and `p_holm`.
        """
        return self._gather(lambda data: contrasts.contrasts(data, factor), factor)

    def study_contrasts(self) -> pd.DataFrame:
        """Compare the data sets of a study, cell by cell and within observers.

        `pool` is compared with `against_pool`: by the ratio or difference of their thresholds if
        they are adaptive, and otherwise by the `difference` in percent correct.
        """
        tables = []
        for one, other in across_datasets.comparable_pairs(self.pools):
            table = across_datasets.compare(one, other)
            names = {"pool": one.number, "against_pool": other.number, "simulated": one.simulated}
            tables.append(pd.DataFrame(names, table.index).join(table))
        nothing = pd.DataFrame(columns=["pool", "against_pool", "simulated"])
        return pd.concat(tables or [nothing], ignore_index=True)

    def conditions(self, per_size: bool = False) -> pd.DataFrame:
        """Score each condition beside its baseline, in the observers who saw both.

        Parameters
        ----------
        per_size : bool
            Give each patch size rows of its own.

        Returns
        -------
        DataFrame
            Adaptive data give no rows.
        """
        return self._gather(lambda data: accuracy.conditions(data, per_size))

    def ranks(self) -> pd.DataFrame:
        """Rank the models by discriminability and by likelihood, each from 1 for the lowest.

        `rank_low` and `rank_high` are the 95% interval of the rank of discriminability.
        `ranked_by` says whether the likelihood was measured, or is the paper's order.
        """
        return self._gather(
            lambda data: ranks.ranks(data, accuracy.models(data), contrasts.contrasts(data))
        )

    def thresholds(self, axis: str | None = None) -> pd.DataFrame:
        """Fit a psychometric function for each observer and cell.

        The level is the factor that adaptive tracks chose, or else each numeric factor with at
        least three levels in turn.

        Parameters
        ----------
        axis : {"linear", "log"}, optional
            By default, log where all levels are above 0.

        Returns
        -------
        DataFrame
            `subject`, the cell, `setting`, `trials`, `threshold`, `ci_low`, `ci_high` (in the
            setting's unit), and width and lapse rate with their intervals. Where `bounded` is
            false, `threshold` is NaN and `note` says why.
        """
        return self._gather(lambda data: thresholds.thresholds(data, axis))

    def confidence(self, per_observer: bool = False) -> pd.DataFrame:
        """Score each condition and model at each confidence rating.

        Parameters
        ----------
        per_observer : bool

        Returns
        -------
        DataFrame
            `confidence`, from 1 for the least sure, with the scores of `by` but for d′.
        """
        return self._gather(lambda data: accuracy.confidence(data, per_observer))

    def preferences(self) -> pd.DataFrame:
        """Count how often each answer was given in each cell, where none was the right one."""
        return self._gather(checks.preferences)

    def unscored(self, per_observer: bool = False) -> pd.DataFrame:
        """Count each cell's trials that were shown, scored, and for each reason not scored."""
        return self._gather(lambda data: checks.unscored(data, per_observer))

    def learning(self) -> pd.DataFrame:
        """Score both halves of each observer's trials; `flagged` if the intervals do not meet."""
        return self._gather(accuracy.learning)

    def reaction_times(self, per_observer: bool = False) -> pd.DataFrame:
        """Give medians and quartiles in ms, from stimulus onset."""
        return self._gather(lambda data: checks.reaction_times(data, per_observer))

    def side_bias(self) -> pd.DataFrame:
        """Say how often each observer chose each place, and how often it was the right one."""
        return self._gather(checks.side_bias)

    def catch_trials(self) -> pd.DataFrame:
        """Score each observer where all textures were of one kind, which should give chance."""
        return self._gather(checks.catch_trials)

    def fits(self) -> pd.DataFrame:
        """List each fit that made stimuli, with its likelihood and its number of sessions."""
        return self._gather(checks.fits)

    def attention(self) -> pd.DataFrame:
        """Score each observer's attention trials, even an excluded observer's."""
        return checks.attention(self.trials)

    def participants(self) -> pd.DataFrame:
        """List each study's participants, with the measures that its rules may name."""
        return self._participants.copy()

    def exclusions(self) -> pd.DataFrame:
        """List the participants whom a study's rules exclude. `excluded` says why."""
        return self._participants[self._participants["excluded"] != ""].reset_index(drop=True)

    def sessions(self) -> pd.DataFrame:
        """List all sessions, even those left out, with their length and their dropped frames."""
        return checks.sessions(self.trials)

    def _gather(self, analyse: Callable[[Dataset], pd.DataFrame], *factors: str) -> pd.DataFrame:
        for factor in factors:
            known = {name for data in self.pools for name in data.groupable}
            check_choice("factor", factor, sorted(known))
        tables = []
        for data in self.pools:
            if set(factors) <= set(data.groupable):
                table = analyse(data)
                names = {
                    "pool": data.number,
                    "protocol": data.protocols,
                    "corpus": data.corpus,
                    "simulated": data.simulated,
                    "alternatives": data.alternatives,
                }
                tables.append(pd.DataFrame(names, table.index).join(table))
        if not tables:
            raise InputError(f"No data set has all of the factors {', '.join(factors)}.")
        filled = [table for table in tables if not table.empty]
        return pd.concat(filled or tables[:1], ignore_index=True)
