# The baseline behind the log-spectral amplitude estimator.
front_end: {method: logmmse, smoothing: 0.98, gain_floor: 0.05}
decoder: {insertion_penalty: 90}
