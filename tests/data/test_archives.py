import kaldiio
import numpy as np
import pytest

from subspace_asr.audio.samples import pcm_gain
from subspace_asr.base.files import replacing
from subspace_asr.data import archives
from subspace_asr.data.archives import read_features, write_audio_dir, write_features
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.data.utterances import Label


@pytest.mark.parametrize("rate", [8000, 44100])
def test_audio_comes_back_sample_for_sample_from_a_few_files(tmp_path, monkeypatch, rate):
    monkeypatch.setattr(archives, "_FILE_SAMPLES", 20000)
    random, folder = np.random.default_rng(0), tmp_path / "a b"
    audio = {Label(f"s-{n}", "s", ("één",)): random.integers(-32768, 32768, 1001 + n) / 32768 for n in range(50)}
    write_audio_dir(folder, audio.items(), rate)
    loaded = dict(load_audio(read_data_dir(folder), rate))
    assert loaded.keys() == audio.keys()
    assert all(np.array_equal(loaded[label], samples) for label, samples in audio.items())
    assert len(list(folder.glob("*.wav"))) == 3
    for table in ("wav.scp", "segments", "text", "utt2spk"):
        lines = (folder / table).read_bytes().splitlines()
        assert lines == sorted(lines)


def test_only_clipping_or_very_faint_audio_is_rescaled():
    assert [pcm_gain(peak) for peak in (0, 0.01, 0.99)] == [1, 1, 1]
    assert 0.999 < 3 * pcm_gain(3) < 1
    assert pcm_gain(2**-12) == 16


def test_features_come_back_through_the_archive_and_the_index(tmp_path):
    features = {
        key: np.random.default_rng(0).random((n, 39), np.float32) for key, n in {"é": 5, "a": 0, "b": 9}.items()
    }
    write_features(tmp_path, features.items())
    with (tmp_path / "feats.scp").open(encoding="utf-8") as index:
        for loaded in dict(read_features(tmp_path)), kaldiio.load_scp(index):
            assert all(np.array_equal(loaded[key], matrix) for key, matrix in features.items())


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "result").write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as partial:
        partial.write_text("half")
        raise OSError("full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
