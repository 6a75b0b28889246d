import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, demo_clips, snr_of, speech, with_noise

from subspace_asr import Enhancer, InputError, enhance
from subspace_asr.enhancement import enhancer as enhancer_module
from subspace_asr.enhancement.settings import METHODS, Fa1Settings, NoiseSettings

each_method = pytest.mark.parametrize("method", METHODS)


@each_method
def test_white_noise_is_reduced(method):
    assert snr_of(enhance(with_noise(speech(), 0), RATE, method), speech()) > 7


@each_method
def test_clean_speech_is_left_alone(method):
    assert snr_of(enhance(speech(), RATE, method), speech()) > 30


@each_method
@given(cuts=st.lists(st.integers(0, 30000), max_size=12))
def test_blocks_give_the_same_output_as_the_whole(method, cuts):
    noisy, enhancer = with_noise(speech(), 5), Enhancer(RATE, method)
    streamed = np.concatenate([*map(enhancer.process, np.split(noisy, sorted(cuts))), enhancer.flush()])
    np.testing.assert_array_equal(streamed, enhancer.enhance(noisy))


@pytest.mark.parametrize("rate", [RATE, 44100, 48000])
@pytest.mark.parametrize(("look_ahead", "seconds"), [(None, 1.15), (0, 0.1)])
def test_the_output_lags_by_no_more_than_the_stated_latency(rate, look_ahead, seconds):
    enhancer, lag, lags = Enhancer(rate, look_ahead=look_ahead), 0, []
    for block in np.array_split(np.random.default_rng(0).normal(size=2 * rate), 1999):
        lag += len(block) - len(enhancer.process(block))
        lags.append(lag)
    assert (
        enhancer.latency - (0.01 if look_ahead == 0 else 0.04) * rate < max(lags) <= enhancer.latency < seconds * rate
    )


def test_a_stream_without_look_ahead_still_reduces_noise():
    enhancer = Enhancer(RATE, look_ahead=0)
    assert snr_of(enhancer.enhance(with_noise(speech(), 0)), speech()) > 7
    with pytest.raises(InputError, match="look_ahead"):
        Enhancer(RATE, look_ahead=-1)


@pytest.mark.parametrize("rate", [RATE, 22050])
def test_a_stream_takes_channels_from_a_buffer_that_is_used_again(rate):
    noisy, enhancer = np.random.default_rng(0).standard_normal((30000, 2), np.float32), Enhancer(rate)
    buffer, pieces = np.empty((300, 2), np.float32), []
    for block in np.split(noisy, 100):
        buffer[:] = block
        pieces.append(enhancer.process(buffer))
    with pytest.raises(InputError, match=r"had shape \(n, 2\).*flush"):
        enhancer.process(noisy[:, 0])
    np.testing.assert_array_equal(np.concatenate([*pieces, enhancer.flush()]), enhance(noisy, rate))
    assert enhancer.enhance(noisy[:, 0]).shape == (30000,)
    assert enhancer.enhance_and_select(noisy)[1].shape[1] == 2


@pytest.mark.parametrize(("rate", "threads"), [(RATE, 1), (RATE, 3), (22050, 3), (16000, 2)])
@pytest.mark.parametrize("noise", [NoiseSettings(0.4, 0.2), NoiseSettings(0, 0)])
def test_segments_on_any_number_of_threads_give_what_one_stream_gives(monkeypatch, rate, threads, noise):
    monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
    monkeypatch.setattr(enhancer_module, "_SEGMENT_SECONDS", 0)
    monkeypatch.setattr(enhancer_module, "_SAMPLES_AT_ONCE", 3 * rate)
    noisy = np.random.default_rng(0).normal(size=(4 * rate, 2)) * np.linspace(3, 1, 4 * rate)[:, None]
    enhancer = Enhancer(rate, settings := Fa1Settings(noise=noise))
    streamed = np.concatenate([enhancer.process(noisy), enhancer.flush()])
    np.testing.assert_array_equal(enhance(noisy, rate, settings), streamed)


@pytest.mark.parametrize("rate", [RATE, 16000, 44100])
@given(length=st.integers(0, 1500))
def test_unit_gains_return_the_input_without_delay(rate, length):
    samples = np.random.default_rng(length).normal(size=length)
    np.testing.assert_allclose(enhance(samples, rate, Fa1Settings(gain_floor=1)), samples, atol=1e-4)


@each_method
@pytest.mark.parametrize("gain", [0.001, 32768])
@pytest.mark.parametrize("rate", [RATE, 48000])
def test_the_output_scales_with_the_input(method, gain, rate):
    noisy = with_noise(speech(), 5)
    assert snr_of(enhance(gain * noisy, rate, method) / gain, enhance(noisy, rate, method)) > 60


AWKWARD = {
    "zeros": np.zeros(3000),
    "constant": np.ones(3000),
    "sine": np.sin(0.3 * np.arange(3000)),
    "click": np.eye(1, 3000, 1500)[0],
    "faint": 1e-25 * np.random.default_rng(0).normal(size=3000),
    "huge": 9e14 * np.sin(0.3 * np.arange(3000)),
    "zero-padded": np.pad(np.random.default_rng(0).normal(size=3000), 5000),
    "clipped": np.sign(np.sin(0.1 * np.arange(3000))),
}


@each_method
@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("rate", [RATE, 48000])
def test_awkward_signals_stay_finite_and_keep_their_length(method, name, rate):
    output = enhance(AWKWARD[name], rate, method)
    assert output.shape == AWKWARD[name].shape
    assert np.abs(output).max() <= 2 * np.abs(AWKWARD[name]).max()


@pytest.mark.parametrize("method", ["ss", "fa1", "fa2"])  # log-MMSE takes the first frames for noise
def test_a_word_at_the_very_start_survives(method):
    word = demo_clips("dev")[12][1][700:-400]
    clean = np.concatenate([word, np.zeros(2400)])
    assert snr_of(enhance(with_noise(clean, 10), RATE, method)[: len(word)], word) > 12


def test_the_estimate_follows_a_change_of_noise():
    noise = np.random.default_rng(0).normal(size=10 * RATE) * np.repeat([1, 10], 5 * RATE)
    output = enhance(noise, RATE)
    assert output[: 3 * RATE].std() < 0.3
    assert output[-2 * RATE :].std() < 3


def test_channels_are_enhanced_apart():
    left, right = with_noise(speech(), 5), with_noise(speech(), 0, seed=1)
    expected = np.column_stack([enhance(left, RATE), enhance(right, RATE)])
    np.testing.assert_array_equal(enhance(np.column_stack([left, right]), RATE), expected)


@pytest.mark.parametrize(
    ("samples", "rate", "method", "message"),
    [
        ([0.0, np.nan], RATE, "fa2", "NaN"),
        (np.zeros((2, 8000)), RATE, "fa2", "transpose"),
        (np.zeros(9), 8, "fa2", "sample rate"),
        (np.zeros(9), RATE, "FA2", "Did you mean 'fa2'"),
    ],
)
def test_bad_arguments_are_named(samples, rate, method, message):
    with pytest.raises(InputError, match=message):
        enhance(samples, rate, method)
