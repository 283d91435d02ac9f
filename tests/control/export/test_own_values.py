import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from natstim.control.export.own_values import rounded


@pytest.mark.parametrize("decimals", [2, 4])
@settings(derandomize=True, max_examples=100, deadline=None)
@given(values=st.lists(st.none() | st.floats() | st.floats(-1e10, 1e10)))
def test_a_column_is_rounded_as_each_of_its_values_would_be(values, decimals):
    expected = [value if value is None else round(value, decimals) for value in values]
    assert repr(rounded(values, decimals)) == repr(expected)


def test_whole_microseconds_which_often_lie_next_to_a_tie_are_rounded_rightly():
    times = [microseconds / 1000 for microseconds in range(5000)]
    assert rounded(times, 2) == [round(time, 2) for time in times]
    assert rounded([2.675], 2) == [2.67]
