import hashlib
import shutil

import pytest
import yaml
from corpora import hiss, write_clip
from support import RATE, ROOT, local_script

from subspace_asr import InputError
from subspace_asr.data.corpus import CorpusSettings
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.simulation.noises import noises_of_sets, read_noise_sets


def write_noise(path, rate=RATE):
    write_clip(path, hiss(path.name, rate=rate), rate)


def test_fsdd_is_fetched_checked_by_content_and_split_by_take(server, tmp_path):
    served, address = server
    clips = [tmp_path / "upstream" / "fsdd-1" / "recordings" / f"7_theo_{take}.wav" for take in (10, 4, 5, 9)]
    for clip in clips:
        write_noise(clip)
    shutil.make_archive(served / "fsdd", "gztar", tmp_path / "upstream")
    listing = "".join(f"{hashlib.sha256(clip.read_bytes()).hexdigest()}  {clip.name}\n" for clip in clips)
    fsdd = local_script("fsdd")
    folder = fsdd["fetch"](address + "fsdd.tar.gz", hashlib.sha256(listing.encode()).hexdigest())
    fsdd["run"](CorpusSettings(corpus=str(folder)), tmp_path / "out")
    for split, takes in {"test": ["04"], "dev": ["05", "09"], "train": ["10"]}.items():
        labels = [utterance.label for utterance in read_data_dir(tmp_path / "out" / split)]
        assert [(label.id, label.words) for label in labels] == [(f"theo-7-{take}", ("seven",)) for take in takes]
    with pytest.raises(InputError, match=r"wrong checksum.*corpus=DIR"):
        fsdd["fetch"](address + "fsdd.tar.gz", "0" * 64)


def test_a_folder_that_is_not_fsdd_is_refused(tmp_path):
    write_noise(tmp_path / "hello.wav")
    with pytest.raises(InputError, match=r"hello\.wav is not one of FSDD's"):
        local_script("fsdd")["run"](CorpusSettings(corpus=str(tmp_path)), tmp_path / "out")


def test_catalogue_noises_are_fetched(server):
    served, address = server
    write_noise(served / "hum.wav")
    sha256 = hashlib.sha256((served / "hum.wav").read_bytes()).hexdigest()
    fetched = local_script("noise")["fetch"](
        {"hum": {"base": address, "file": "hum.wav", "sha256": sha256, "sets": "A"}}
    )
    assert fetched["hum"].paths[0].read_bytes() == (served / "hum.wav").read_bytes()


def test_a_copy_of_the_catalogue_keeps_its_names_and_sets(tmp_path):
    for entry in yaml.safe_load((ROOT / "conf" / "noises.yaml").read_text()).values():
        write_noise(tmp_path / "noise" / entry["file"], 16000)
    local_script("noise")["run"](str(tmp_path / "noise"), "recorded", RATE, 0, tmp_path / "out")
    assert read_noise_sets(tmp_path / "out") == {
        "A": ["babble", "street", "copier", "rain"],
        "B": ["restaurant", "airport", "vacuum", "boat"],
        "C": ["street", "restaurant"],
    }
    assert len(noises_of_sets(tmp_path / "out", "A", RATE, "whole")["rain"].stretch.samples) == RATE


def test_any_other_folder_is_dealt_to_the_sets(tmp_path):
    for name in "car.wav", "my fan.flac", "outside/wind.WAV", ".hidden.wav":
        write_noise(tmp_path / "noise" / name)
    local_script("noise")["run"](str(tmp_path / "noise"), "generated", RATE, 0, tmp_path / "out")
    assert read_noise_sets(tmp_path / "out") == {"A": ["car", "outside_wind"], "B": ["my_fan"], "C": ["car", "my_fan"]}
