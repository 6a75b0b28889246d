import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from subspace_asr.base.tape import Tape


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20))))
def test_a_tape_holds_all_that_is_not_forgotten(steps):
    tape, first, views = Tape(), 0, []
    for added, forgotten in steps:
        tape.append(np.arange(tape.end, tape.end + added))
        tape.forget(first := min(tape.end, first + forgotten))
        views.append((tape[first : tape.end], list(range(first, tape.end))))
    assert all(view.tolist() == expected for view, expected in views)
