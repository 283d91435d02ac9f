from contextlib import ExitStack
from contextvars import Context

import pytest

from natstim.errors import UnavailableError
from natstim.rpc.callers import Caller, current_caller
from natstim_stimgen.budget import Budget


def test_a_call_past_the_budget_is_refused_until_another_ends_in_any_way():
    budget = Budget(100)
    with budget.holding(60):
        with pytest.raises(UnavailableError, match="60 of 100 bytes"), budget.holding(41):
            pass
        with pytest.raises(KeyError), budget.holding(40):
            raise KeyError
    with (
        pytest.raises(UnavailableError, match="100 of 100"),
        budget.holding(100),
        budget.holding(1),
    ):
        pass


def test_guests_share_a_bound_and_never_take_the_owners_part():
    def hold(name, size, is_guest=True):
        context = Context()
        context.run(current_caller.set, Caller(name, is_guest))
        context.run(calls.enter_context, budget.holding(size))

    budget = Budget(100)
    with ExitStack() as calls:
        hold("first lab", 100)
        with pytest.raises(UnavailableError, match="share of first lab"):
            hold("first lab", 1)
        hold("second lab", 50)
        with pytest.raises(UnavailableError, match="share of all guests"):
            hold("third lab", 1)
        hold("control-pc", 100, is_guest=False)
