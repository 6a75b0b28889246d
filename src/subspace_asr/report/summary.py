"""The summary of a run: its headline table, the caveats on that, and whether each front end helps."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from subspace_asr.data.corpus import Provenance
from subspace_asr.report.document import (
    BASELINE,
    Block,
    Captioned,
    Paragraph,
    Picture,
    Pictures,
    Section,
    Strong,
    Table,
    p_text,
    paragraph,
    snr_title,
    system_title,
    training_title,
)
from subspace_asr.report.provenance import Run
from subspace_asr.report.published import an4_table
from subspace_asr.report.recognition import accuracy_row, error_shares
from subspace_asr.scoring.significance import estimate, matched_pairs
from subspace_asr.scoring.tallies import (
    Selection,
    Systems,
    Tally,
    Trainings,
    at_snr,
    error_reduction,
    in_headline,
    layout_of,
)
from subspace_asr.simulation.conditions import ROOMS

_MOST_NAMED = 20


def headline(
    run: Run, trainings: Trainings, speech: Provenance, noise: Provenance, unknown_words: Sequence[str]
) -> list[Block]:
    """The headline table, and all that must be said along with it."""
    warnings: list[Sequence[str]] = []
    if speech.synthetic:
        reason = ": these figures show that the pipeline works, not how well it recognises people."
        warnings.append([Strong("The speech is synthetic"), reason])
    if noise.synthetic:
        warnings.append(["The noises are synthetic."])
    if run.tune == "by_condition":
        reason = ", as in the paper: the front ends were told the condition, which a user does not know."
        warnings.append([Strong("Tuned for each noise and SNR"), reason])
    elif run.tune == "dev":
        tuned = "Every system's decoder weights, and the built-in front ends' settings, were tuned on dev"
        warnings.append(
            [f"{tuned}, alike for all conditions. A front end of your own keeps the options that you gave."]
        )
    if run.networks:
        names, fresh = ", ".join(map(system_title, run.networks)), "is made afresh for each batch"
        warnings.append(
            [
                f"The training material of {names} {fresh}, from the same speech and set A's training noise, "
                "with generated noises and rooms. So it hears far more mixtures than the other systems do."
            ]
        )
    if run.adapted:
        heard = "which was trained on LibriSpeech, Speech Commands, AN4 and set A's noises"
        warnings.append([f"{', '.join(map(system_title, run.adapted))} starts from the model english, {heard}."])
    if run.learned:
        heard = "which was trained on other data: LibriSpeech, Speech Commands, AN4, everyday sounds and set A's noises"
        warnings.append(
            [f"In {', '.join(map(system_title, run.learned))}, the noise is estimated by a network, {heard}."]
        )
    if run.outside:
        names = ", ".join(map(system_title, run.outside))
        spelling = "Numerals, punctuation and words that sound alike were normalised."
        warnings.append([f"Not trained here, and so the same in each training mode: {names}. {spelling}"])
    if run.sample:
        warnings.append(
            [
                Strong("A sample"),
                f": all systems had the same utterances, at most {run.sample} a cell, drawn with the seed {run.seed}.",
            ]
        )
    if unknown_words:
        more = f", and {len(unknown_words) - _MOST_NAMED} more" if len(unknown_words) > _MOST_NAMED else ""
        names = ", ".join(unknown_words[:_MOST_NAMED]) + more
        warnings.append([f"These words are not in the training data, and count as errors: {names}."])
    caption = f"Word accuracy in percent on the {run.scored} split, as the mean of all cells from 0 to 20 dB."
    caption += f" The SNRs are {', '.join(str(snr) for snr in run.snrs if snr != 'clean')} dB." * bool(run.snrs)
    beside = (
        "Word errors in percent on the test speech without added noise, beside published results. Kaldi's are from its"
        " egs/an4/s5/RESULTS, with a unigram and weights chosen on the test set. ESPnet's are from its egs2/an4/asr1."
    )
    return [
        Captioned("headline", f"{caption} {run.rejection}", headline_table(trainings)),
        *(
            [Captioned("published", beside, an4_table(trainings))]
            if (run.recipe, run.scored) == ("an4", "test")
            else []
        ),
        *(Paragraph(spans, warning=True) for spans in warnings),
    ]


def summary_section(run: Run, trainings: Trainings, first: Sequence[Block], figures: str) -> Section:
    """`first`, then accuracy against SNR from the folder `figures`, and how the numbers are to be read."""
    tally = next(iter(next(iter(trainings.values())).values()))
    sets, unit = {cell.set for cell in tally.cells}, "speaker" if tally.layout.many_speakers else "utterance"
    sentences = {
        "Accuracy is 100 (N - S - D - I) / N.": True,
        f"A cell is one noise of one set at one SNR; there are {len(tally.cells)},": True,
        f"each with at least {min(errors.words for errors in tally.cells.values())} words.": True,
        "Multi-condition training has heard set A's noises and not set B's.": "multi" in trainings and "B" in sets,
        "Set C goes through another channel, MIRS.": "C" in sets,
        f"Set R is in {run.rooms} rooms that no training heard. It counts only where rooms are named.": ROOMS in sets,
        "A network has trained in other rooms from the same generator.": run.rooms == "generated"
        and bool(run.networks),
        f"The bootstrap intervals and the matched-pairs tests take each {unit},": True,
        "with all its noisy copies, as one unit.": True,
    }
    pictures = Pictures(
        "Word accuracy against SNR, as the mean over all noises.",
        [Picture(f"{figures}/{name}", _accuracy_alt(name, systems)) for name, systems in trainings.items()],
        [Picture(f"{figures}/all", "Word accuracy of each system against SNR")],
    )
    notes = paragraph(" ".join(sentence for sentence, applies in sentences.items() if applies))
    blocks = [*first, *_comparisons(run, trainings), pictures, notes]
    return Section("summary", "Summary", f"Results of the {run.recipe} recipe", blocks)


def _comparisons(run: Run, trainings: Trainings) -> Iterator[Block]:
    """Unless the front ends stand before several recognisers or are tried in rooms, the summary says it all."""
    if run.partners and (run.rooms or set(run.partners.values()) != {BASELINE}):
        caption = (
            "Whether each front end helps: the word accuracy in percent of a recogniser without it and with it, and the"
            " difference with its 95% interval and its p-value."
        )
        yield Captioned("front_end_effects", caption, effect_table(trainings, run.partners, run.outside))


def effect_table(trainings: Trainings, partners: Mapping[str, str], untrained: Collection[str]) -> Table:
    """Each system against its partner without a front end, in each kind of speech."""
    rows, leads, shown = list[list[str]](), [], set[str]()
    for training, systems in trainings.items():
        for name, partner in partners.items():
            if name in systems and partner in systems and not (name in untrained and name in shown):
                shown.add(name)
                leads.append(len(rows))
                pair = f"{system_title(name)} against {system_title(partner)}"
                pair += f", {training_title(training)}" * (len(trainings) > 1 and name not in untrained)
                for number, (title, kind) in enumerate(layout_of(systems).kinds.items()):
                    accuracies = (f"{systems[each].accuracy(kind):.1f}" for each in (partner, name))
                    rows.append(
                        [pair * (not number), title, *accuracies, *_difference(systems[name], systems[partner], kind)]
                    )
    return Table(["Pair", "Speech", "Without", "With", "Difference", "95% interval", "p"], rows, leads)


def _difference(tally: Tally, other: Tally, selected: Selection) -> tuple[str, str, str]:
    """In points of accuracy, with its interval from a paired bootstrap, and its p-value."""
    (words, errors), other_errors = tally.independent_shares(selected).T, error_shares(other, selected)
    gain, low, high = estimate(other_errors - errors, words)
    return f"{gain:+z.1f}", f"{low:+z.1f} to {high:+z.1f}", p_text(matched_pairs(errors, other_errors))


def _accuracy_alt(training: str, systems: Systems) -> str:
    best, *_, worst = 2 * layout_of(systems).snrs
    ends = (
        f"{system_title(name)} {tally.accuracy(at_snr(best)):.0f} to {tally.accuracy(at_snr(worst)):.0f}%"
        for name, tally in systems.items()
    )
    span = f"From {snr_title(best).replace('No', 'no')} to {snr_title(worst)}"
    return f"Line chart of word accuracy against SNR with {training_title(training)}. {span}: {', '.join(ends)}."


def headline_table(trainings: Trainings) -> Table:
    """The 0-20 dB mean of each system in each training mode, with its interval and its gain over the baseline."""
    names, rows, leads = _all_systems(trainings), list[list[str]](), []
    for training, systems in trainings.items():
        leads.append(len(rows))
        for title, *cells in _headline_rows(training, systems):
            rows.append([title, *(dict(zip(systems, cells, strict=True)).get(name, "") for name in names)])
    return Table(["Training", *map(system_title, names)], rows, leads)


def _all_systems(trainings: Trainings) -> list[str]:
    return list(
        dict.fromkeys(name for systems in sorted(trainings.values(), key=len, reverse=True) for name in systems)
    )


def _headline_rows(training: str, systems: Systems) -> Iterator[list[str]]:
    yield accuracy_row(training, systems, in_headline)
    shares = (tally.independent_shares(in_headline).T for tally in systems.values())
    intervals = (estimate(words - errors, words) for words, errors in shares)
    yield [f"{training}: 95% interval", *(f"{low:.1f} to {high:.1f}" for _, low, high in intervals)]
    if BASELINE in systems and len(systems) > 1:
        base = systems[BASELINE].accuracy(in_headline)
        reductions = {name: error_reduction(tally.accuracy(in_headline), base) for name, tally in systems.items()}
        cells = ["" if name == BASELINE or value is None else f"{value:.1f}%" for name, value in reductions.items()]
        yield [f"{training}: errors removed", *cells]
        differences = [
            ("",) * 3 if name == BASELINE else _difference(tally, systems[BASELINE], in_headline)
            for name, tally in systems.items()
        ]
        titles = "less the baseline", "its 95% interval", "its p"
        yield from ([f"{training}: {title}", *row] for title, *row in zip(titles, *differences, strict=True))
