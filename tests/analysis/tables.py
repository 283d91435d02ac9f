"""Trial tables with known counts."""

import json

import numpy as np
import pandas as pd

from natstim.analysis.paper import human_results

TIMED = {"ramp_ms": 200, "hold_ms": 3000, "feedback_ms": 3900, "pause_ms": 500}


def cell(correct, trials, /, **fields):
    """Rows for one observer in one cell: first the correct answers, then the errors."""
    alternatives = fields.get("alternatives", 2)
    natural = np.arange(trials) % alternatives
    right = np.arange(trials) < correct
    columns = {
        "subject": "p01",
        "protocol": "exp1",
        "corpus": "photos",
        "simulated": False,
        "phase": "test",
        "model": "ica",
        "patch_size": 3,
        "condition": "unperturbed",
        "alternatives": alternatives,
        "natural": natural,
        "response": np.where(right, natural, (natural + 1) % alternatives),
        "correct": right,
        "rt_ms": 3500.25 + np.arange(trials),
    }
    return pd.DataFrame(columns | fields)


def table(*cells):
    """Gives each subject one session of each protocol, and numbers its trials."""
    trials = pd.concat(cells, ignore_index=True)
    sessions = trials.groupby(["subject", "protocol"], sort=False)
    return trials.assign(session="s" + sessions.ngroup().astype(str), trial=sessions.cumcount() + 1)


def papers_counts(published=None, **fields):
    """Table 2's counts, dealt at random to observers of 30 trials a cell."""
    rng = np.random.default_rng(0)
    cells = []
    for row in (human_results() if published is None else published).itertuples():
        rows = cell(
            round(row.percent_correct * row.trials / 100),
            row.trials,
            model=row.model,
            patch_size=row.patch_size,
            protocol="exp1-mec" if row.model.startswith("mec") else "exp1",
            **fields,
        ).sample(frac=1, random_state=rng)
        cells.append(rows.assign(subject=[f"p{at // 30 + 1:02}" for at in range(row.trials)]))
    return table(*cells)


def varied(correct, trials, factors, **fields):
    """As `cell`, in format 2, with these levels of the factors."""
    return cell(
        correct, trials, factors="|".join(factors), **{"design_digest": "d1"} | factors | fields
    )


def enrolled(subject, place=1, **rules):
    """The columns of a session in a study of two."""
    return {
        "subject": subject,
        "protocol": f"day{place}",
        "design_digest": "d1",
        "study": "pilot",
        "study_place": place,
        "study_sessions": 2,
        "study_order": "latin-square",
        "session_finished": True,
        "exclusion_rules": json.dumps(rules),
    }


def unscored(rows, outcome):
    return rows.assign(outcome=outcome, response=np.nan, correct=np.nan, rt_ms=np.nan)
