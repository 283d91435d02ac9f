"""Narrowing to some subjects, protocols or sessions, alike for a rig and for a table."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from natstim.common.identifiers import as_seen
from natstim.errors import NotFoundError, StateError, check_choice

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Filters:
    """A row passes if it matches one value of each filter that is not empty."""

    subjects: Collection[str] = ()
    protocols: Collection[str] = ()
    sessions: Collection[str] = ()
    """Ids, or their beginnings."""

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        """A name that matches nothing is refused: a typing slip must not drop an observer."""
        passes = table["subject"].notna()
        for column, typed in (("subject", self.subjects), ("protocol", self.protocols)):
            if typed:
                seen = {name: as_seen(name) for name in table[column].unique()}
                known = sorted(set(seen.values()))
                names = [check_choice(column, as_seen(name), known) for name in typed]
                passes &= table[column].map(seen).isin(names)
        if self.sessions:
            ids = set(table["session"].unique())
            passes &= table["session"].isin([_whole_id(start, ids) for start in self.sessions])
        if not passes.any():
            raise StateError("No session passes all of these filters.")
        return table[passes]


def _whole_id(start: str, ids: set[str]) -> str:
    found = [start] if start in ids else [whole for whole in ids if whole.startswith(start)]
    if len(found) != 1:
        raise NotFoundError(f"{len(found)} sessions have an id that starts with {start!r}.")
    return found[0]
