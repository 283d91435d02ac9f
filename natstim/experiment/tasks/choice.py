"""Textures side by side, of which one is natural."""

import math
import random
from collections.abc import Sequence
from functools import cached_property

from natstim.errors import InputError
from natstim.experiment import markers
from natstim.experiment.steps import Feedback, GridPlace, Item, Option, Place, Step
from natstim.experiment.tasks import MODEL, REFERENCE, TASKS, Task

_PLACE_NAMES = {
    (2,): ("Left", "Right"),
    (3,): ("Left", "Middle", "Right"),
    (1, 1): ("Top", "Bottom"),
    (1, 2): ("Top", "Bottom left", "Bottom right"),
    (2, 2): ("Top left", "Top right", "Bottom left", "Bottom right"),
}
"""By the number of textures in each row."""


@TASKS.register("choice")
class Choice(Task):
    """Choose the natural texture among several that are shown at once."""

    shares_set = True

    @cached_property
    def instructions(self) -> str:  # type: ignore[override]
        design = self.design
        wait = "When they have gone, choose" if design.timing.viewing == "timed" else "Choose"
        framed = design.feedback == "always" and design.timing.feedback_ms
        task = (
            "One texture is made of small pieces of photographs. The rest is computer-made.\n"
            f"{wait} the one made of photographs."
            if self.has_patches_of_photographs
            else f"Pictures appear together.\n{wait} the one that looks most natural."
        )
        return task + (" After an error, a frame shows which it was." if framed else "")

    @cached_property
    def square_buttons(self) -> bool:  # type: ignore[override]
        return self.count == 4

    def kinds(self, answer: int, rng: random.Random) -> Sequence[str]:
        return [REFERENCE if at == answer else MODEL for at in range(self.count)]

    def stimulus(self) -> list[Step]:
        return self.view(self._items)

    def options(self) -> Sequence[Option]:
        """Answers count the textures as the protocol lists them; buttons, as one reads them."""
        rows = self._rows()
        reading = [texture for row in rows for texture in row]
        names = _PLACE_NAMES.get(tuple(map(len, rows))) or [
            f"Row {row + 1}, number {column + 1}" if len(rows) > 1 else f"Number {column + 1}"
            for row, textures in enumerate(rows)
            for column in range(len(textures))
        ]
        buttons = map(reading.index, range(self.count))
        return [Option(names[button], button, texture) for texture, button in enumerate(buttons)]

    def feedback(self) -> Feedback:
        if not (duration := self.design.timing.feedback_ms):
            return Feedback()
        return Feedback(Step("feedback", self._items, duration, marker=markers.REPEAT))

    @cached_property
    def _items(self) -> tuple[Item, ...]:
        layout, count = self.design.layout, self.count
        places: Sequence[Place | GridPlace]
        if layout.places_deg:
            if len(layout.places_deg) != count:
                raise InputError(f"layout.places_deg needs {count} places, one per texture.")
            places = [Place(*place) for place in layout.places_deg]
        elif layout.eccentricity_deg:
            places = _ring(count, layout.eccentricity_deg)
        else:
            rows = 1 if count < 4 else 2
            columns = math.ceil(count / rows)
            places = [
                GridPlace(columns, rows, at % columns, at // columns, layout.gap_deg)
                for at in range(count)
            ]
        return tuple(self.item(texture, places[texture]) for texture in range(count))

    def _rows(self) -> list[list[int]]:
        size = self._items[0].size_deg
        centres = [
            (item.place.x_deg, -item.place.y_deg)
            if item.place
            else (2 * size * item.grid.column, 2 * size * item.grid.row)  # type: ignore[union-attr]
            for item in self._items
        ]
        rows: list[list[int]] = []
        if self.count == 2 and abs(centres[0][0] - centres[1][0]) >= size:
            rows = [[0, 1]]
        else:
            for texture in sorted(range(self.count), key=lambda at: centres[at][1]):
                if not rows or centres[texture][1] - centres[rows[-1][0]][1] >= size:
                    rows.append([])
                rows[-1].append(texture)
        return [sorted(row, key=lambda at: centres[at][0]) for row in rows]


def _ring(count: int, radius: float) -> list[Place]:
    """Evenly spaced and the same to left and right, listed from the top left."""
    angles = (2 * math.pi * (at + 0.5) / count for at in range(count))
    places = [
        Place(round(radius * math.sin(angle), 6), round(-radius * math.cos(angle), 6))
        for angle in angles
    ]
    return sorted(places, key=lambda place: (-place.y_deg, place.x_deg))
