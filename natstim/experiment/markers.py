"""The codes that go to a rig's marker outputs. The first stimulus of a trial carries its cell."""

STEP_CODES = {"fixate": 1, "pause": 2, "gap": 3, "mask": 4, "answer": 5, "confidence": 6}
"""By the first word of a step's name."""
REPEAT = 7
LATER_STIMULUS = 8
OTHER_STEP = 9
FIRST_RESPONSE = 10
"""Plus the option chosen in the first question."""
CORRECT, WRONG = 20, 21
FIRST_RATING = 22
"""Plus the option chosen in a later question."""
TRAINING, ATTENTION, CATCH = 30, 31, 32
FIRST_CELL = 33
"""Plus the cell's place among the protocol's cells, so the same for every observer."""
