import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from subspace_asr.scoring.alignment import Errors
from subspace_asr.scoring.detection import Detection, Point


def test_misses_and_false_alarms_are_counted_at_each_threshold():
    found = [[("a", 0.9), ("x", 0.7), ("c", 0.2)], [("a", 0.6)], [], [("b", 0.1)]]
    detection = Detection.of(["abc", "", "b", ""], found, 7200, 0.5)
    assert (detection.own, detection.errors, detection.wordless) == (Point(0.5, 3, 2, 1), Errors(4, 1, 2, 1), 2)
    assert (detection.curve[0], detection.curve[-1]) == (Point(0, 2, 3, 2), Point(0.99, 4, 0, 0))
    assert detection.rates(detection.own) == pytest.approx((75, 1))


@given(
    st.lists(
        st.tuples(st.text("ab", max_size=4), st.lists(st.tuples(st.sampled_from("ab"), st.floats(0, 1)))), min_size=1
    )
)
def test_a_higher_threshold_trades_false_alarms_for_misses(utterances):
    detection = Detection.of(*zip(*utterances, strict=True), 1, 0)
    _, misses, alarms, _ = np.transpose(detection.curve)
    assert (np.diff(misses).min() >= 0, np.diff(alarms).max() <= 0) == (True, True)
    _, substitutions, deletions, insertions = detection.errors
    assert (misses[0], alarms[0]) == (substitutions + deletions, substitutions + insertions)
