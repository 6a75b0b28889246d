import yaml
from msgspec import to_builtins
from support import snakemake

from subspace_asr import Recognizer


def test_tuned_choices_reach_the_model_and_the_papers_protocol_is_labelled(tmp_path):
    small = "speakers=1", "snrs=0", "classifier={takes: 2, draws: 1}", "systems=ss", "training=clean"
    result = snakemake(tmp_path, "--config", *small, "scored=dev", "tune=by_condition")
    assert result.returncode == 0, result.stderr
    work = tmp_path / "work" / "demo"
    choices = yaml.safe_load((work / "tuned" / "ss" / "choices.yaml").read_text())
    system = Recognizer.load(work / "exp" / "clean" / "ss" / "model.npz").system
    assert to_builtins(system.front_end) == choices["front_end"]
    assert system.decoder.insertion_penalty == choices["decoder"]["insertion_penalty"]
    assert '"white 0"' in (work / "log" / "enhance" / "ss" / "dev_mixed.log").read_text()
    assert "Tuned for each noise and SNR" in (work / "results" / "RESULTS.md").read_text()
    resolved = yaml.safe_load((work / "config.resolved.yaml").read_text())["systems"]["ss"]
    assert resolved["front_end"] == choices["front_end"]
    assert resolved["decoder"]["insertion_penalty"] == system.decoder.insertion_penalty
    assert "white 0" in resolved["front_end_by_condition"]
