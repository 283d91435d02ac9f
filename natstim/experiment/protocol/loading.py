"""Finding and reading a protocol's file, with its table of pictures."""

from collections import defaultdict
from pathlib import Path

from natstim.common.settings import load_settings
from natstim.errors import InputError, NotFoundError, describe_choices
from natstim.experiment.phases import TEST
from natstim.experiment.picture_table import PictureTable, read_picture_table
from natstim.experiment.protocol.defaults import FIXATION_DEG, NEED_FIXATION
from natstim.experiment.protocol.definition import Protocol, check_length
from natstim.experiment.protocol.parts import PICTURES, Cell, Levels
from natstim.experiment.tasks import TASKS
from natstim.stimuli.request import UNPERTURBED

BUILTIN_FOLDER = Path(__file__).parents[1] / "protocols"


def builtin_protocols() -> list[str]:
    return sorted(path.stem for path in BUILTIN_FOLDER.glob("*.toml"))


def protocol_file(name_or_path: str | Path) -> Path:
    names, text = builtin_protocols(), str(name_or_path)
    if text.lower() in names:
        return BUILTIN_FOLDER / f"{text.lower()}.toml"
    if not Path(text).is_file():
        raise NotFoundError(
            f"{text!r} is neither a file nor a built-in protocol. {describe_choices(text, names)}"
        )
    return Path(text)


def load_protocol(name_or_path: str | Path) -> Protocol:
    """Read and check a protocol.

    Parameters
    ----------
    name_or_path : str or Path
        A built-in protocol's name, or a TOML file. A file's name is the protocol's default name.

    Returns
    -------
    Protocol

    Examples
    --------
    >>> load_protocol("exp1").patch_sizes
    (3, 4, 5)
    """
    path = protocol_file(name_or_path)
    protocol = load_settings(Protocol, path, name=path.stem)
    if protocol.stimuli:
        table = read_picture_table(path.parent / Path(protocol.stimuli).expanduser())
        protocol = _with_table(protocol, table, path)
    protocol._file = str(name_or_path)
    return protocol


def _with_table(protocol: Protocol, table: PictureTable, path: Path) -> Protocol:
    """The number of picture columns gives the number of alternatives."""
    pictures = len(table.rows[0].pictures)
    try:
        count = TASKS[protocol.task].alternatives_for(protocol, pictures)
        protocol = protocol.model_copy(update={"alternatives": count})
        protocol.check_trials()
        # A track's length does not grow with its rows.
        cells = {r.levels if protocol.adaptive and r.phase == TEST else r.line for r in table.rows}
        check_length(len(cells) * protocol.repeats * len(protocol.combinations()))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if protocol.adaptive and all(row.phase != TEST for row in table.rows):
        raise InputError(f"{table.path} has no test row, so there is nothing for a track to show.")
    checked: set[Levels] = set()
    for row in table.rows:
        try:
            if row.answer is not None and row.answer >= count:
                raise InputError(f"The right answer must be from 1 to {count}.")
            if both := row.factors.keys() & protocol.varied.keys():
                raise InputError(f"{both.pop()} is a column, and varied by the protocol too.")
            if row.levels not in checked:
                protocol.task_for(Cell(PICTURES, 0, UNPERTURBED, row.levels)).presentation(TEST)
                checked.add(row.levels)
        except InputError as error:
            raise InputError(f"{table.path}, line {row.line}: {error}") from None
    try:
        _check_columns(protocol, table)
    except InputError as error:
        raise InputError(f"{table.path}: {error}") from None
    needs_mark = any(row.factors.get(name) for row in table.rows for name in NEED_FIXATION)
    if needs_mark and "fixation_deg" not in protocol.layout.model_fields_set:
        layout = protocol.layout.model_copy(update={"fixation_deg": FIXATION_DEG})
        protocol = protocol.model_copy(update={"layout": layout})
    protocol._table = table
    return protocol


def _check_columns(protocol: Protocol, table: PictureTable) -> None:
    """The data must not name a value that was not shown, or leave out one that was."""
    if protocol.contrast != 1 and "contrast" in table.rows[0].factors:
        raise InputError("contrast is a column, and set by the protocol too. Rename the column.")
    columns = defaultdict(list)
    for row in table.rows:
        for name, value in row.levels:
            columns[name].append(value)
    # Some settings act only where another, such as a window for the gaze, is above 0.
    highest = tuple((name, max(values)) for name, values in columns.items())
    for name, values in columns.items():
        protocol.check_effect(name, (min(values), max(values)), highest)
