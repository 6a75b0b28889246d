import soundfile
from corpora import write_clip
from support import RATE, demo_strings

from subspace_asr.data.archives import write_audio_dir


def test_transcribe_prints_a_line_for_each_file_and_utterance(command, model_file, tmp_path):
    label, samples = demo_strings("train")[0]
    soundfile.write(tmp_path / "take.wav", samples, RATE)
    write_audio_dir(tmp_path / "data", [(label, samples)], RATE)
    code, output, messages = command(
        "transcribe", model_file, *(tmp_path / name for name in ("gone.wav", "take.wav", "data"))
    )
    words = " ".join(label.words)
    assert output == f"{tmp_path / 'take.wav'}\t{words}\n{label.id}\t{words}\n"
    assert (code, "gone.wav: No such file" in messages) == (2, True)


def test_swapped_arguments_are_explained(command, model_file, tmp_path):
    code, _, messages = command("transcribe", write_clip(tmp_path / "a.wav"), model_file)
    assert (code, "not a model file" in messages) == (2, True)
