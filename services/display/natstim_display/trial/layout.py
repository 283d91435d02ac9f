"""Where the parts of a step go on a screen, in whole device pixels."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from natstim.errors import InputError, check_range
from natstim.v1.session_pb2 import GridPlace, Item
from natstim_display.screen.geometry import Box, Geometry, nearest

FRAME_DEG = 0.1
"""The thickness of the feedback frame, and its distance from the texture."""


class Size(NamedTuple):
    height: int
    width: int


def block_side(geometry: Geometry, item: Item, size: Size) -> int:
    """Device pixels along one texture pixel. 0 if the texture has too many for its size."""
    return nearest(geometry.pixels(item.size_deg) / size.width)


def item_boxes(
    geometry: Geometry, items: Sequence[Item], sizes: Sequence[Size], with_frames: bool = False
) -> tuple[Box, ...]:
    """Raises `InputError` unless the items fit the screen and leave each other clear."""
    if not items:
        return ()
    shown = [_shown_size(geometry, item, sizes[item.texture]) for item in items]
    largest = Size(max(size.height for size in shown), max(size.width for size in shown))
    boxes = tuple(
        _in_grid(geometry, item.grid, largest, size)
        if item.HasField("grid")
        else geometry.box_at(item.place.x_deg, item.place.y_deg, size.width, size.height)
        for item, size in zip(items, shown, strict=True)
    )
    height, width = map(geometry.degrees, largest)
    what = f"{len(boxes)} textures" if len(boxes) > 1 else "Textures"
    what += f" of {width:.1f}° × {height:.1f}°"
    margin = 2 * _frame_width(geometry) * with_frames
    geometry.check_fit(what, [box.grown(margin) for box in boxes])
    if any(one.overlaps(other) for one, other in combinations(boxes, 2)):
        raise InputError(f"{what} overlap at these places. Make them smaller or move them.")
    return boxes


def frame_round(geometry: Geometry, box: Box) -> tuple[Box, ...]:
    """The four sides of the feedback frame."""
    side = _frame_width(geometry)
    left, top, width, height = outer = box.grown(2 * side)
    return (
        Box(left, top, width, side),
        Box(left, outer.bottom - side, width, side),
        Box(left, top, side, height),
        Box(outer.right - side, top, side, height),
    )


def fixation_bars(geometry: Geometry, size_deg: float) -> tuple[Box, ...]:
    if not size_deg:
        return ()
    # Both even, so that the two bars share a centre.
    length = 2 * max(1, nearest(geometry.pixels(size_deg) / 2))
    thickness = 2 * max(1, length // 14)
    bars = geometry.box_at(0, 0, length, thickness), geometry.box_at(0, 0, thickness, length)
    geometry.check_fit("The bars of the fixation mark", bars)
    return bars


def _frame_width(geometry: Geometry) -> int:
    return max(2, nearest(geometry.pixels(FRAME_DEG)))


def _shown_size(geometry: Geometry, item: Item, size: Size) -> Size:
    check_range("size_deg", item.size_deg, 0.01, 160)
    if item.smooth:
        width = max(1, nearest(geometry.pixels(item.size_deg)))
        return Size(max(1, nearest(width * size.height / size.width)), width)
    side = max(1, block_side(geometry, item, size))
    return Size(side * size.height, side * size.width)


def _in_grid(geometry: Geometry, place: GridPlace, cell: Size, size: Size) -> Box:
    check_range("gap_deg", place.gap_deg, 0, 160)
    check_range("A grid's column", place.column, 0, place.columns - 1)
    check_range("A grid's row", place.row, 0, place.rows - 1)
    gap = nearest(geometry.pixels(place.gap_deg))

    def start(screen: int, count: int, index: int, room: int, length: int) -> int:
        first = (screen - count * (room + gap) + gap) // 2
        return first + index * (room + gap) + (room - length) // 2

    left = start(geometry.width, place.columns, place.column, cell.width, size.width)
    top = start(geometry.height, place.rows, place.row, cell.height, size.height)
    return Box(left, top, size.width, size.height)
