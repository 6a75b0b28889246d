import numpy as np
import pytest
from corpora import hiss, write_aurora2, write_headerless
from support import RATE, local_script

from subspace_asr import InputError
from subspace_asr.data.corpus import CorpusSettings, read_provenance
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.simulation.conditions import read_copies

VARIANTS = {
    "original": str,
    "upper": str.upper,
    "lower": str.lower,
    "wav": lambda name: name.replace(".08", ".wav"),
    "08.wav": lambda name: f"{name}.wav",
    "flat": lambda name: name.replace("multi/", ""),
}


def prepare(top, **settings):
    local_script("aurora2")["run"](CorpusSettings(corpus=str(top / "in"), **settings), top / "out")
    return top / "out"


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_of_the_tree_gives_the_same_sets(tmp_path, variant):
    write_aurora2(tmp_path / "in", rename=VARIANTS[variant])
    (tmp_path / "in" / VARIANTS[variant]("speechdata/train/clean/._FAC_1A.08")).write_bytes(b"junk")
    out = prepare(tmp_path, train_on_dev=True)
    assert [len(read_data_dir(out / name)) for name in ("train_clean", "train_multi", "test_mixed")] == [6, 40, 70]
    key = "FAK-3ZOA-C-street--5"
    assert read_copies(out / "test_mixed")[key] == ("FAK-3ZOA", ("C", "street", -5))
    [(label, samples)] = load_audio([u for u in read_data_dir(out / "test_mixed") if u.label.id == key], RATE)
    assert (label.speaker, label.words) == ("FAK", ("three", "zero", "oh"))
    np.testing.assert_array_equal(samples, hiss("testc/N2_SNR-5/FAK_3ZOA.08"))
    assert "not the whole corpus: 91 of 91 folders" in read_provenance(out).description


def test_dev_speakers_are_held_out_of_both_training_sets(tmp_path):
    write_aurora2(tmp_path / "in")
    out = prepare(tmp_path)
    dev, clean, multi = (
        {u.label.speaker for u in read_data_dir(out / name)} for name in ("dev_mixed", "train_clean", "train_multi")
    )
    assert len(dev) == 1
    assert clean == multi == {"FAC", "MAE"} - dev


def test_a_byte_swapped_copy_is_refused_until_the_setting_says_so(tmp_path):
    write_aurora2(tmp_path / "in", order="<")
    with pytest.raises(InputError, match="byte_order=little"):
        prepare(tmp_path)
    assert len(read_data_dir(prepare(tmp_path, byte_order="little") / "test_mixed")) == 70


def test_a_stray_name_and_missing_sets_are_listed_together(tmp_path):
    write_headerless(tmp_path / "in" / "train" / "clean" / "hello.08", hiss(1))
    with pytest.raises(InputError, match=r"(?s)hello\.08: it is not named like.*testa/N1_SNR20"):
        prepare(tmp_path)
