"""Stands in for sounddevice and a microphone. It plays the file $STAND_IN_AUDIO, and then presses Ctrl-C."""

import os
import signal
import threading
import time

import numpy as np
import soundfile


class PortAudioError(Exception):
    pass


def query_devices(device, kind):
    if device not in (None, 3, "USB"):
        raise ValueError(f"No {kind} device matching {device!r}")
    return {"default_samplerate": float(soundfile.info(os.environ["STAND_IN_AUDIO"]).samplerate)}


class InputStream:
    def __init__(self, *, samplerate, blocksize, device, channels, dtype, callback):
        samples, rate = soundfile.read(os.environ["STAND_IN_AUDIO"], dtype=dtype, always_2d=True)
        if channels > samples.shape[1] or samplerate != rate:
            raise PortAudioError("Invalid number of channels")
        self._thread = threading.Thread(
            target=self._play, args=(samples[:, :channels], blocksize, callback), daemon=True
        )

    def _play(self, samples, size, callback):
        buffer = np.empty((size, samples.shape[1]), samples.dtype)  # a driver uses one again and again
        for start in range(0, len(samples) - size, size):
            buffer[:] = samples[start : start + size]
            callback(buffer, size, None, 0)
        used = -1.0
        while time.process_time() - used > 0.01:  # until the program has caught up
            used = time.process_time()
            time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGINT)

    def __enter__(self):
        self._thread.start()

    def __exit__(self, *_):
        pass
