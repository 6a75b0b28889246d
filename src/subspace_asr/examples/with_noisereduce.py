"""A library as a front end. It needs `pip install noisereduce`."""

import noisereduce
import numpy as np


def denoise(samples: np.ndarray, rate: int, **options: object) -> np.ndarray:
    """Spectral gating. `options` go to `noisereduce.reduce_noise`."""
    return noisereduce.reduce_noise(y=samples, sr=rate, **options)
