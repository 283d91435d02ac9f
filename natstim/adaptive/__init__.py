"""Procedures that choose each trial's level from the answers so far. None draws random numbers."""

from natstim.adaptive.quest_plus import QuestPlus
from natstim.adaptive.rule import Adaptive, Procedure
from natstim.adaptive.staircase import Staircase

__all__ = ["Adaptive", "Procedure", "QuestPlus", "Staircase"]
