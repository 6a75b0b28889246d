import shutil

import pytest
from corpora import write_clip, write_tables
from support import local_script

from subspace_asr import InputError
from subspace_asr.data.corpus import CorpusSettings, read_corpus, read_provenance

SCRIPT = local_script("an4")


def test_the_archive_gives_held_out_speakers_and_its_content_is_checked(server, tmp_path):
    top, lines = tmp_path / "upstream" / "an4-b567d13", {"train": "", "test": ""}
    for number in range(8):
        write_clip(top / "wav" / "clstk" / f"s{number}" / f"an{number}-s{number}-b.wav", rate=16000)
        lines["train" if number else "test"] += f"<s> YES {number} </s> (an{number}-s{number}-b)\n"
    write_tables(top / "etc", **{f"an4_{name}.transcription": text for name, text in lines.items()})
    shutil.make_archive(server[0] / "an4", "gztar", top.parent)
    folder = SCRIPT["fetch"](server[1] + "an4.tar.gz")
    for train_on_dev, speakers in (False, 5), (True, 7):
        SCRIPT["run"](CorpusSettings(corpus=str(folder), train_on_dev=train_on_dev), out := tmp_path / str(speakers))
        assert {name: len(own) for name, own in read_corpus(out).items()} == {"train": speakers, "dev": 2, "test": 1}
        assert ("leaves out" in read_provenance(out).description) != train_on_dev
    with pytest.raises(InputError, match="wrong checksum"):
        SCRIPT["run"](CorpusSettings(), tmp_path / "downloaded")
