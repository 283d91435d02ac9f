"""Tables as spreadsheets save them, and tables that are safe to open in one."""

import csv
import io
import math
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from natstim.common.cells import MISSING, decimal_mark, holds_numbers, to_flag, to_number
from natstim.common.files import check_decoded, read_text, writing
from natstim.common.progress import Progress, silent
from natstim.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

MAX_TABLE_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 100_000_000
MAX_TITLE_ROWS = 50
SEPARATORS = ",;\t| "
"""The last stands for any run of blanks, as NumPy and MATLAB write tables."""
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

# Headings are stripped, so none is the same as this.
_LINE = " line"
_FORMULA = re.compile(r"['\s]*[=+\-@]")


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. `read_table` takes it off."""
    return f"'{text}" if _FORMULA.match(text) else text


def _unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def write_rows(
    file: TextIO, columns: Sequence[str], rows: Iterable[Iterable[object]], separator: str = ","
) -> None:
    """Write CSV as the rows arrive. None and NaN become empty cells, booleans 1 and 0."""
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(map(guard, columns))
    writer.writerows(map(_to_cell, row) for row in rows)


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]], overwrite: bool = False
) -> None:
    with (
        writing(path, overwrite) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        write_rows(file, columns, rows)


def _to_cell(value: object) -> object:
    if isinstance(value, str):
        return guard(value)
    if isinstance(value, bool):
        return int(value)
    return None if isinstance(value, float) and math.isnan(value) else value


def read_table(
    path: Path,
    *,
    text: Sequence[str] = (),
    numbers: Sequence[str] = (),
    flags: Sequence[str] = (),
    optional: Collection[str] = (),
    may_be_empty: Collection[str] = (),
    others: bool = False,
    is_data: Callable[[str], bool] | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """The named columns of a CSV file or a workbook, as str, float and bool, indexed by line.

    Separator, decimal mark, the header's letter case, title rows and empty rows make no
    difference. An `optional` column may be absent. Only such a column, or one that
    `may_be_empty`, may have empty cells, which give "" or NaN.

    With `others`, every other column that has a heading follows, in the file's order and under
    its heading as typed: as floats if its cells are numbers or empty, and otherwise as text.

    Where no heading is known, give `is_data`, which tells a cell that no title or heading looks
    like. The header is then the row above the first one with such a cell.
    """
    import pandas as pd

    names = [*text, *numbers, *flags]
    if Path(path).suffix.lower() in WORKBOOKS:
        data = _sheet_as_csv(Path(path)).encode()
    else:
        # Letters lost from titles and unused columns do no harm.
        data = read_text(Path(path), MAX_TABLE_BYTES, strict=False).encode()
    try:
        if is_data:
            separator, headings, rows = _find_header_above(path, data, is_data)
        else:
            separator, headings, rows = _find_header(path, data, set(names) - set(optional))
        header = [column_name(heading) for heading in headings]
        rest = [
            _unguard(heading.strip())
            for heading, name in zip(headings, header, strict=True)
            if others and name and name not in names
        ]
        rows = _reporting(rows, data.count(b"\n") + 1, progress)
        picked = _pick(path, header, rows, [*names, *map(column_name, rest)])
        table = pd.DataFrame(picked, columns=[_LINE, *names, *rest])
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV table: {error}.") from None
    if table.empty:
        raise InputError(f"{path} has a header but no rows.")
    table = table.set_index(_LINE).rename_axis("line number")

    numbers = [*numbers, *(name for name in rest if holds_numbers(table[name]))]
    mark = decimal_mark(path, table[list(numbers)], separator)
    for name in [*names, *rest]:
        cells = table[name]
        needed = name in names and name not in optional and name not in may_be_empty
        if needed:
            refuse_rows(path, cells == "", f"{name} is empty.")
        check_decoded(f"{path}, header", name)
        values: dict[str, object] = {}
        for line, cell in cells.drop_duplicates().items():
            check_decoded(f"{path}, line {line}", cell)
            try:
                if name not in numbers and name not in flags:
                    values[cell] = _unguard(cell)
                elif not needed and cell.lower() in MISSING:
                    values[cell] = math.nan
                else:
                    values[cell] = to_flag(cell) if name in flags else to_number(cell, mark)
            except ValueError as error:
                raise InputError(
                    f"{path}, line {line}: {name} {error}, not {cell!r:.60}."
                ) from None
        table[name] = cells.map(values)
    return table


def refuse_rows(path: Path | str, faulty: pd.Series[bool], message: str) -> None:
    """Raise an error that names the first faulty line of a table from `read_table`, if any."""
    if faulty.any():
        raise InputError(f"{path}, line {faulty.idxmax()}: {message}")


Rows = Iterator[tuple[int, list[str]]]


def _sheet_as_csv(path: Path) -> str:
    from python_calamine import CalamineError, CalamineWorkbook

    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if (size := path.stat().st_size) > MAX_WORKBOOK_BYTES:
        raise InputError(
            f"{path} has {size:,} bytes, and a workbook's limit is {MAX_WORKBOOK_BYTES:,}. "
            "Save it as CSV."
        )
    try:
        with CalamineWorkbook.from_path(path) as book:
            every_sheet = (
                book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
            )
            sheets = [sheet for sheet in every_sheet if sheet.height]
    except (CalamineError, OSError) as error:
        raise InputError(f"Cannot read the workbook {path}: {error}. Save it as CSV.") from None
    if len(sheets) != 1:
        raise InputError(f"{path} has {len(sheets)} sheets with cells. Save the right one as CSV.")
    text = io.StringIO()
    # A workbook holds the label 7 as 7.0.
    csv.writer(text).writerows(
        [f"{cell:.15g}" if isinstance(cell, float) else cell for cell in row]
        for row in sheets[0].to_python(skip_empty_area=False)
    )
    return text.getvalue()


def _rows(data: bytes, separator: str) -> Rows:
    lines: Iterable[str] = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")
    if separator == " ":
        lines = (" ".join(line.lstrip("#%").split()) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(map(str.strip, row)):
            yield reader.line_num, row


def _reporting(rows: Rows, lines: int, progress: Progress) -> Rows:
    for count, (line, row) in enumerate(rows):
        if count % 10_000 == 0:
            progress("Reading a table", min(1, line / lines))
        yield line, row


def column_name(heading: str) -> str:
    """A heading as `read_table` matches it: "Right answer" is `right_answer`."""
    return re.sub(r"[\s_-]+", "_", _unguard(heading.strip().lstrip("\ufeff")).lower())


def _find_header(path: Path, data: bytes, required: set[str]) -> tuple[str, list[str], Rows]:
    lacking = required
    for separator in SEPARATORS:
        rows = _rows(data, separator)
        for _, row in islice(rows, MAX_TITLE_ROWS + 1):
            header = [column_name(cell) for cell in row]
            if required <= set(header):
                return separator, row, rows
            lacking = min(lacking, required - set(header), key=len)
    raise InputError(
        f"{path} has no column {', '.join(sorted(lacking))}. It needs a header row that names "
        f"{', '.join(sorted(required))}, separated by commas, semicolons or tabs."
    )


def _find_header_above(
    path: Path, data: bytes, is_data: Callable[[str], bool]
) -> tuple[str, list[str], Rows]:
    """The separator is the one that gives the most headings."""
    found = []
    for separator in SEPARATORS:
        rows = _rows(data, separator)
        above: list[str] = []
        for line, row in islice(rows, MAX_TITLE_ROWS + 2):
            if any(is_data(cell.strip()) for cell in row):
                found.append((separator, above, chain([(line, row)], rows), len(row)))
                break
            above = row
    if not found:
        raise InputError(f"{path} has no row of data among its first {MAX_TITLE_ROWS} rows.")

    def merit(header: tuple[str, list[str], Rows, int]) -> float:
        headings = sum(bool(cell.strip()) for cell in header[1])
        # Headings often hold blanks, so blanks separate them only where nothing else does.
        if header[0] != " ":
            return headings
        return 1.5 if headings == header[3] > 1 else 0

    best = max(found, key=merit)
    if not best[1]:
        raise InputError(f"{path} has no header. Add a first row that names each column.")
    return best[:3]


def _pick(
    path: Path, header: list[str], rows: Rows, names: list[str]
) -> Iterator[tuple[object, ...]]:
    for name in names:
        if header.count(name) > 1:
            raise InputError(f"{path} has two columns called {name}. Remove or rename one.")
    width = max(place for place, name in enumerate(header) if name) + 1
    places = [header.index(name) if name in header else width for name in names]
    first = min(places)
    for line, row in rows:
        if any(map(str.strip, row[width:])):
            raise InputError(
                f"{path}, line {line}: there are more cells than the header's {width}. If numbers "
                "have decimal commas, separate the cells with semicolons."
            )
        row += [""] * (width + 1 - len(row))
        # Files joined end to end repeat their header.
        if column_name(row[first]) == header[first] and header[:width] == [
            column_name(cell) for cell in row[:width]
        ]:
            continue
        yield line, *(sys.intern(row[place].strip()) for place in places)
