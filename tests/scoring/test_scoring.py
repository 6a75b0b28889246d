import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel
from support import tally_of

from subspace_asr.data.tables import write_tsv
from subspace_asr.data.utterances import Label
from subspace_asr.report.document import Table
from subspace_asr.report.markdown import markdown_table
from subspace_asr.report.recognition import ranking_verdict, speaker_table, word_table
from subspace_asr.scoring.alignment import Alignment, Errors, count_errors
from subspace_asr.scoring.significance import estimate, matched_pairs
from subspace_asr.scoring.tallies import error_reduction, in_headline
from subspace_asr.simulation.conditions import Condition, Copy


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("abc", "abc", (0, 0, 0)),
        ("abc", "", (0, 3, 0)),
        ("", "ab", (0, 0, 2)),
        ("ab", "bc", (0, 1, 1)),
        ("ab", "cb", (1, 0, 0)),
        ("adb", "bcf", (3, 0, 0)),  # two ties, as sclite breaks them
        ("cccd", "dff", (3, 1, 0)),
    ],
)
def test_errors_are_counted_by_kind(reference, hypothesis, expected):
    assert count_errors(tuple(reference), tuple(hypothesis)) == (len(reference), *expected)


@cache
def least_cost(reference, hypothesis):
    if not reference or not hypothesis:
        return 3 * len(reference + hypothesis)
    paired = least_cost(reference[1:], hypothesis[1:]) + 4 * (reference[0] != hypothesis[0])
    return min(paired, 3 + least_cost(reference[1:], hypothesis), 3 + least_cost(reference, hypothesis[1:]))


@given(st.text("abc", max_size=9), st.text("abc", max_size=9))
def test_the_alignment_has_the_least_cost(reference, hypothesis):
    errors = count_errors(tuple(reference), tuple(hypothesis))
    assert 4 * errors.substitutions + 3 * (errors.deletions + errors.insertions) == least_cost(reference, hypothesis)
    assert errors.insertions - errors.deletions == len(hypothesis) - len(reference)


@given(st.lists(st.tuples(st.text("abc", max_size=5), st.text("abc", max_size=5)), min_size=1))
def test_a_batch_is_aligned_as_its_utterances_are_one_by_one(pairs):
    alignment = Alignment(*zip(*pairs, strict=True))
    assert alignment.counts().tolist() == [list(count_errors(*pair)) for pair in pairs]
    first = alignment.word_pairs(np.arange(len(pairs)) == 0)
    assert [sorted("".join(pair[side] for pair in first.elements())) for side in (0, 1)] == list(map(sorted, pairs[0]))


def test_the_headline_is_a_plain_mean_of_cells_and_missing_hypotheses_are_deletions():
    references = {"short": ("a",), "long": ("a",) * 4, "lost": ("a",) * 2, "clean": ("a",), "loud": ("a",)}
    snrs = {"short": 20, "long": 0, "lost": 0, "clean": "clean", "loud": -5}
    copies = {key: Copy(key, Condition("A", "n", snr)) for key, snr in snrs.items()}
    scores = tally_of(
        {key: Label(key, "s", words) for key, words in references.items()},
        {"short": ("b", "b"), "long": ("a",) * 4},
        copies,
    )
    assert scores.cells["A", "n", 0] == Errors(6, 0, 2, 0)
    assert scores.accuracy(in_headline) == pytest.approx((-100 + 400 / 6) / 2)
    assert scores.independent_shares(in_headline).sum(axis=0) == pytest.approx(
        [100, 100 - scores.accuracy(in_headline)]
    )
    assert word_table({"x": scores}).rows == [["a", "7", "3 (42.9)"], ["(inserted)", "7", "1 (14.3)"]]
    assert speaker_table({"x": scores}).rows == [["s", "-16.7"]]


def test_error_reduction_reproduces_the_papers():
    assert error_reduction(79.0, 72.0) == pytest.approx(25)
    assert error_reduction(99, 100) is None


def test_matched_pairs_equals_a_paired_t_test():
    first, second = np.random.default_rng(0).poisson([[1.0], [1.4]], (2, 80)).astype(float)
    assert matched_pairs(first, second) == pytest.approx(ttest_rel(first, second).pvalue)
    assert matched_pairs(first, first) == 1


def test_the_interval_is_binomial_and_does_not_shrink_with_copies_of_a_trial():
    hits = np.arange(1000) < 800
    assert estimate(hits, [1] * 1000) == pytest.approx(80 + np.array([0, -196, 196]) * np.sqrt(0.16 / 1000), abs=0.3)
    assert estimate(9 * hits, [9] * 1000) == pytest.approx(estimate(hits, [1] * 1000))


def system_with(wrong, speakers=1):
    labels = {f"u{n}": Label(f"u{n}", f"s{n % speakers}", ("a",)) for n in range(200)}
    copies = {key: Copy(key, Condition("A", "n", 10)) for key in labels}
    return tally_of(labels, dict.fromkeys(list(labels)[wrong:], ("a",)), copies)


def test_many_speakers_are_resampled_whole():
    assert [len(system_with(9, speakers).independent_shares(in_headline)) for speakers in (5, 40)] == [200, 40]


@pytest.mark.parametrize(
    ("errors", "verdict"),
    [((90, 60, 30), "holds"), ((90, 60, 59), "FA II is not significantly different"), ((30, 60, 20), "FA I is worse")],
)
def test_the_ranking_is_judged_by_its_significance(errors, verdict):
    assert verdict in ranking_verdict(dict(zip(("ss", "fa1", "fa2"), map(system_with, errors), strict=True)))


def test_the_command_prints_json(command, tmp_path):
    (tmp_path / "ref").write_text("a one two\nb three\nc four\n")
    (tmp_path / "hyp").write_text("a one six\nb three three\n")
    code, output, _ = command("score", "--json", tmp_path / "ref", tmp_path / "hyp")
    counts = {"words": 4, "substitutions": 1, "deletions": 1, "insertions": 1, "utterances": 3, "missing": ["c"]}
    assert (code, json.loads(output)) == (0, {"accuracy": 25, "wer": 75, **counts})


def test_users_text_stays_text_in_tables(tmp_path):
    rendered = markdown_table(Table(["Noise", "a|b"], [["<b>_x_ my_fan", "< 0.001"]]))
    assert r"a\|b" in rendered
    assert r"| &lt;b>\_x\_ my_fan | < 0.001 |" in rendered
    write_tsv(tmp_path / "t.tsv", ["noise", "snr"], [["=1+1", -5]])
    assert (tmp_path / "t.tsv").read_text() == "noise\tsnr\n'=1+1\t-5\n"
