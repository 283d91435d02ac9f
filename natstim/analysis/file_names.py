"""File names that say whose data they hold."""

import re
from collections.abc import Iterable

_MAX_PART_BYTES = 36


def suggest_stem(
    kind: str,
    subjects: Iterable[str],
    protocols: Iterable[str],
    dates: Iterable[str] = (),
    simulated: bool = False,
) -> str:
    """Suggest a file's name, without its suffix, that is safe on any file system.

    Parameters
    ----------
    kind : str
        What the file is, such as "report".
    subjects, protocols : iterable of str
        Up to two of each are named, and more are counted. A study may stand for its protocols.
    dates : iterable of str
        In ISO 8601. The last day is named.
    simulated : bool
        Whether all the data are.

    Examples
    --------
    >>> suggest_stem("report", ["p01"], ["exp1"], ["2026-03-02T10:15:00"])
    'report_exp1_p01_2026-03-02'
    """

    def named(names: Iterable[str], plural: str) -> list[str]:
        names = sorted(set(names))
        return names if len(names) <= 2 else [f"{len(names)}-{plural}"]

    parts = [
        kind,
        *named(protocols, "protocols"),
        *named(subjects, "observers"),
        "simulated" if simulated else "",
        max(dates, default="")[:10],
    ]
    plain = (re.sub(r"[^\w-]+", "-", part).encode()[:_MAX_PART_BYTES] for part in parts)
    return "_".join(filter(None, (part.decode(errors="ignore").strip("-") for part in plain)))
