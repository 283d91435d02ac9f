"""What commands print. Users' text is never read as Rich markup."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.table import Table

from natstim.common.progress import Progress

out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
notes = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(str, row))
    # A pipe has no width, and a script that reads it wants each row on one line.
    width = None if out.is_terminal else 1000
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error; in a log, a line for each quarter of each stage."""
    if not notes.is_terminal:
        printed: set[tuple[str, int]] = set()

        def print_line(stage: str, fraction: float) -> None:
            if (step := (stage, int(fraction * 4))) not in printed:
                printed.add(step)
                notes.print(f"{stage}: {fraction:.0%}")

        yield print_line
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Bars(*columns, TimeElapsedColumn(), console=notes, transient=True) as bars:
        task = bars.add_task("", total=1)
        yield lambda stage, fraction: bars.update(task, description=stage, completed=fraction)
