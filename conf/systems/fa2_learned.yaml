# The baseline behind FA II with the learned noise estimate.
front_end: {method: fa2, target_snr: 40, false_alarm: 0.95}
decoder: {insertion_penalty: 90}
