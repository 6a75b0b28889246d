"""The section on the template classifiers: its tables, and the verdict on each claim of the paper."""

from collections.abc import Iterator, Sequence

from subspace_asr.report.document import Block, Captioned, Code, Picture, Pictures, Section, Table, paragraph, snr_title
from subspace_asr.scoring.classifier_outcomes import HISTOGRAM_BINS, WHITE_SNRS, Counts, Outcomes, mean_correct
from subspace_asr.scoring.significance import Estimate, estimate
from subspace_asr.templates.settings import METHODS, PAPER_MEASURES

_LEFT_OUT = (
    "This track was left out: it needs two or more words, and a named speaker with two single-word takes of each."
)
SMALL_LOSS = 5  # points: the most that counts as the paper's "about 3%" or "fairly robust"
_ROBUST = PAPER_MEASURES[1:]
_NOISY = WHITE_SNRS[1:]
_PAIRS = (
    ("projection2", "lpcc_dtw"),
    ("projection2", "mfcc_dtw"),
    ("matched", "lpcc_dtw"),
    ("matched", "mfcc_dtw"),
    ("matched", "mfcc_dtw_matched"),
)


def classifier_section(outcomes: Outcomes, figures: str) -> Section:
    """The tables, the figures in the folder `figures`, and the verdict on each claim of the paper."""
    blocks = list(_blocks(outcomes, figures)) if outcomes.speakers else [paragraph(_LEFT_OUT)]
    return Section("classifier", "Classifier", "Isolated words from one template", blocks)


def _blocks(outcomes: Outcomes, figures: str) -> Iterator[Block]:
    yield paragraph(
        f"The experiment of Tan, Rao and Sagar, on the {outcomes.scored} takes of {len(outcomes.speakers)} of"
        f" {outcomes.eligible} eligible speakers. One take of each word is the template, and the speaker's other takes"
        f" are classified. Draws of the templates: {outcomes.draws}; trials in a cell: {sum(outcomes.trials)}."
        f" Brackets hold 95% bootstrap intervals, over the {len(outcomes.trials)} pairs of speaker and word. ",
        Code("matched"),
        " and ",
        Code("mfcc_dtw_matched"),
        " are not in the paper: they add the clip's estimated noise to the templates.",
    )
    panels = [
        Picture(f"{figures}/accuracy", "Line chart of each method's accuracy against SNR, as in the next table"),
        Picture(f"{figures}/histograms", "Histograms of f, for two words at two SNRs"),
    ]
    caption = (
        "Accuracy in white noise with 95% intervals, and histograms of f(ψ, X): the cosine between a prototype's vector"
        " and the nearest singular vector of the same frame in white noise, over all takes of a word."
    )
    yield Pictures(caption, panels, panels)
    caption = "Accuracy in percent from one template, in white noise, with the SNR against the clip's mean power."
    yield Captioned("classifier_white", caption, white_table(outcomes))
    if outcomes.noises:
        caption = (
            f"Accuracy in percent from one template, in the recipe's noises at {outcomes.noise_snr} dB,"
            " with the SNR measured as for the recogniser."
        )
        yield Captioned("classifier_noises", caption, noise_table(outcomes))
    yield Captioned("classifier_pairs", "Differences in points, on the same trials.", pair_table(outcomes))
    yield Captioned("classifier_claims", "The paper's claims on this corpus.", claim_table(outcomes))
    yield paragraph(
        "A verdict follows the measured value; where the interval spans the limit, other takes could reverse it."
        f" A loss of up to {SMALL_LOSS} points counts as little. Measures are ranked by their mean from 24 to 0 dB."
        " The paper leaves time alignment and level matching open, so these verdicts hold for ours."
    )


def white_table(outcomes: Outcomes) -> Table:
    """Fig. 3 in figures: accuracy by method and SNR."""
    return _accuracy_table(outcomes, outcomes.white, [(snr_title(snr), [snr]) for snr in WHITE_SNRS])


def noise_table(outcomes: Outcomes) -> Table:
    """Accuracy by method in each of the recipe's noises."""
    columns = [*((name, [name]) for name in outcomes.noises), ("Mean", list(outcomes.noises))]
    return _accuracy_table(outcomes, outcomes.noises, columns)


def pair_table(outcomes: Outcomes) -> Table:
    """The subspace methods against the baselines, in points."""
    columns = {"Clean": (outcomes.white, ["clean"]), "White, 0 dB": (outcomes.white, ["0"])}
    if outcomes.noises:
        columns["Other noises"] = outcomes.noises, list(outcomes.noises)
    rows = [
        [f"{ours} against {other}", *(_points(_gain(outcomes, [ours], [other], *at)) for at in columns.values())]
        for ours, other in _PAIRS
    ]
    return Table(["Pair", *columns], rows)


def claim_table(outcomes: Outcomes) -> Table:
    """Each claim, whether the measured value bears it out, and that value."""
    rows = [[claim, "holds" if holds else "does not hold", shown] for claim, holds, shown in _claims(outcomes)]
    return Table(["Claim", "Verdict", "Measured"], rows, prose=True)


def _claims(outcomes: Outcomes) -> Iterator[tuple[str, bool, str]]:
    def loss(method: str, high: str, low: str) -> Estimate:
        before, after = (mean_correct(outcomes.white, [method], [snr]) for snr in (high, low))
        return estimate(before - after, outcomes.trials)

    shares = {snr: _share_near_one(outcomes, snr) for snr in dict.fromkeys(each.snr for each in outcomes.histograms)}
    shown = ", ".join(f"{share:.0f}% at {snr} dB" for snr, share in shares.items())
    yield "Noise leaves most singular vectors nearly unchanged (f ≥ 0.9)", min(shares.values()) > 50, shown
    for method in _ROBUST:
        lost = loss(method, "24", "0")
        yield f"{method} loses little from 24 to 0 dB", lost.value <= SMALL_LOSS, f"loses {_shown(lost)}"
    above, below = loss("original", "24", "8"), loss("original", "8", "0")
    yield "original is fairly robust from 24 to 8 dB", above.value <= SMALL_LOSS, f"loses {_shown(above)}"
    yield "original declines rapidly from 8 to 0 dB", below.value > SMALL_LOSS, f"loses {_shown(below)}"
    gain = _gain(outcomes, _ROBUST[2:], _ROBUST[:2], outcomes.white, _NOISY)
    yield "Projection measures beat difference measures", gain.value > 0, _points(gain)
    gains = {other: _gain(outcomes, ["projection2"], [other], outcomes.white, _NOISY) for other in _ROBUST[:3]}
    rival = min(gains, key=lambda other: gains[other].value)
    yield "projection2 is the best of the four", gains[rival].value > 0, f"{_points(gains[rival])} on {rival}"


def _share_near_one(outcomes: Outcomes, snr: int) -> float:
    chosen = [each.counts for each in outcomes.histograms if each.snr == snr]
    return 100 * sum(sum(counts[-HISTOGRAM_BINS // 10 :]) for counts in chosen) / max(1, sum(map(sum, chosen)))


def _gain(
    outcomes: Outcomes, ours: Sequence[str], others: Sequence[str], counts: Counts, at: Sequence[str]
) -> Estimate:
    return estimate(mean_correct(counts, ours, at) - mean_correct(counts, others, at), outcomes.trials)


def _accuracy_table(outcomes: Outcomes, counts: Counts, columns: Sequence[tuple[str, list[str]]]) -> Table:
    def cell(method: str, conditions: list[str]) -> str:
        value, low, high = estimate(mean_correct(counts, [method], conditions), outcomes.trials)
        return f"{value:.1f} ({low:.0f}–{high:.0f})"

    rows = [[method, *(cell(method, conditions) for _, conditions in columns)] for method in METHODS]
    return Table(["Method", *(title for title, _ in columns)], rows)


def _shown(points: Estimate, sign: str = "") -> str:
    return f"{points.value:{sign}.1f} ({points.low:.1f} to {points.high:.1f})"


def _points(gain: Estimate) -> str:
    return _shown(gain, "+")
