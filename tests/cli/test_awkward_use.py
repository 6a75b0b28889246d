import numpy as np
import soundfile
from support import RATE, demo_clips, speech

from subspace_asr.data.htk import C0, ENERGY


def word_folders(folder, muted=()):
    for label, samples in demo_clips("dev")[:6]:
        (folder / label.words[0]).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / label.words[0] / f"{label.id}.wav", samples * (label.words[0] not in muted), RATE)
    return folder


def test_a_word_from_a_muted_microphone_is_refused(command, tmp_path):
    code, _, messages = command("train", word_folders(tmp_path / "words", ["eight"]), tmp_path / "model.npz")
    assert (code, "Every recording of eight holds only zeros" in messages) == (2, True)


def test_the_htk_header_follows_the_models_features(command, tmp_path):
    words = word_folders(tmp_path / "words")
    assert command("train", words, tmp_path / "model.npz", "--set", "hmm.passes=2")[0] == 0
    assert command("export", "htk", words, tmp_path / "htk", "--model", tmp_path / "model.npz")[0] == 0
    kind = int.from_bytes(next((tmp_path / "htk").rglob("*.htk")).read_bytes()[10:12])
    assert kind & (C0 | ENERGY) == C0


def test_a_phone_recording_in_a_folder_is_refused_not_skipped(command, model_file, tmp_path):
    (tmp_path / "memo.m4a").write_bytes(b"\0\0\0 ftypM4A " * 9)
    soundfile.write(tmp_path / "take.wav", speech(), RATE)
    code, output, messages = command("transcribe", model_file, tmp_path)
    assert (code, "take.wav" in output, "memo.m4a" in messages) == (2, True, True)


def test_enhance_refuses_a_format_that_would_ruin_the_audio(command, tmp_path):
    soundfile.write(tmp_path / "in.wav", 32768 * np.column_stack([speech()] * 2), RATE, "FLOAT")
    for name, cause in ("out.flac", "would clip"), ("out.08", "headerless"):
        code, _, messages = command("enhance", tmp_path / "in.wav", tmp_path / name)
        assert (code, cause in messages, (tmp_path / name).exists()) == (2, True, False)


def test_a_manifest_needs_no_text_and_its_paths_score_against_a_kaldi_directory(command, model_file, tmp_path):
    soundfile.write(tmp_path / "take.wav", speech(), RATE)
    (tmp_path / "list.csv").write_text("path\ntake.wav\n")
    code, output, _ = command("transcribe", model_file, tmp_path / "list.csv")
    assert code == 0
    for name, text in {"hyp": output, "wav.scp": "u1 take.wav\n", "text": "u1 " + output.split("\t")[1]}.items():
        (tmp_path / name).write_text(text)
    code, output, _ = command("score", tmp_path, tmp_path / "hyp")
    assert (code, "100.0" in output) == (0, True)
