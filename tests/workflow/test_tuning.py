from support import tally_of

from subspace_asr.data.utterances import Label
from subspace_asr.enhancement.settings import Fa1Settings, SsSettings
from subspace_asr.simulation.conditions import Condition, Copy
from subspace_asr.workflow.stages.tune import search_by_condition, search_front_end


def test_the_search_finds_a_planted_optimum_and_ignores_tiny_gains():
    def accuracy(settings):
        return -abs(settings.target_snr - 25) - abs(settings.threshold - 5) - 0.01 * settings.mu_principal

    assert search_front_end(SsSettings(), accuracy) == SsSettings(target_snr=25, threshold=5)


def test_the_papers_protocol_chooses_by_noise_and_falls_back_on_the_snr():
    best = {("car", 0): 0.5, ("fan", 0): 1.5, ("hum", 0): 1.5, ("car", 20): 3.0}
    copies = {str(cell): Copy(str(cell), Condition("A", *cell)) for cell in best}
    labels = {key: Label(key, "s", ("a",)) for key in copies}

    def score(settings):
        return tally_of(labels, {str(cell): ("a",) for cell, mu in best.items() if mu == settings.mu_principal}, copies)

    chosen = {key: settings.mu_principal for key, settings in search_by_condition(Fa1Settings(), score).items()}
    assert chosen == {"car 0": 0.5, "fan 0": 1.5, "hum 0": 1.5, "car 20": 3.0, "0": 1.5, "20": 3.0}
