"""The phases of a session. Only test trials count towards its results."""

TRAINING, TEST, ATTENTION = PHASES = ("training", "test", "attention")
