import hashlib
import shutil

from corpora import hiss, write_clip
from support import ROOT, local_script

from subspace_asr.data.corpus import SPLITS, CorpusSettings, read_provenance
from subspace_asr.data.data_dir import read_data_dir

SCRIPT = local_script("speech_commands")
LISTED = (ROOT / "recipes" / "speech_commands" / "clips.txt").read_text().split()


def split_of(name):
    return SCRIPT["split_of"](name.partition("/")[2].partition("_")[0])


def test_the_listed_clips_split_as_documented():
    splits = list(map(split_of, LISTED))
    assert [splits.count(split) for split in SPLITS] == [8826, 1240, 1243]


def test_the_upstream_archive_gives_its_digits_or_the_listed_ones(server, tmp_path):
    served, address = server
    names = [next(name for name in LISTED if split_of(name) == split) for split in SPLITS]
    unlisted, repeat = (names[0].rpartition("_")[0] + take for take in ("_98", "_99"))
    for name in *names, unlisted, "marvin/a_nohash_0", "_background_noise_/tap":
        write_clip(tmp_path / "upstream" / f"{name}.wav", hiss(name), 16000)
    write_clip(tmp_path / "upstream" / f"{repeat}.wav", hiss(names[2]), 16000)
    shutil.make_archive(served / "all", "gztar", tmp_path / "upstream")
    folder = SCRIPT["fetch"](
        "all", hashlib.sha256((served / "all.tar.gz").read_bytes()).hexdigest(), address + "{}.tar.gz"
    )
    assert len(list(folder.rglob("*.wav"))) == 5
    for clips, sizes, note in ("all", [2, 1, 1], "1 clips that repeat"), ("listed", [1, 1, 1], "lacks 11306 of"):
        SCRIPT["run"](CorpusSettings(corpus=str(folder), clips=clips), tmp_path / clips)
        assert [len(read_data_dir(tmp_path / clips / split)) for split in SPLITS] == sizes
        assert note in read_provenance(tmp_path / clips).description
