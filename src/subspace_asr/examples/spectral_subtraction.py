"""Spectral subtraction (Berouti, Schwartz and Makhoul, 1979). Copy this file to start a front end of your own."""

import numpy as np
from scipy.signal import istft, stft


def denoise(samples: np.ndarray, rate: int, over: float = 2.0, floor: float = 0.1) -> np.ndarray:
    """|Ŝ|² = max(|X|² - over · |N|², floor · |X|²), with the phase of X. `samples` and the result are (n,).

    The noise |N|² is the mean spectrum of the quietest fifth of the 32 ms frames.
    """
    size = round(0.032 * rate)
    spectra = stft(np.pad(samples, (0, max(0, size - len(samples)))), nperseg=size)[2]
    power = np.abs(spectra) ** 2 + 1e-30
    levels = np.log(power).mean(axis=0)
    noise = power[:, levels <= np.quantile(levels, 0.2)].mean(axis=1, keepdims=True)
    gains = np.sqrt(np.maximum(1 - over * noise / power, floor))
    return istft(gains * spectra, nperseg=size)[1][: len(samples)]
