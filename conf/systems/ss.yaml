# The baseline behind the signal subspace enhancer. `tune` chose the front end and the penalty on Speech Commands.
front_end:
  method: ss
  span: 0.15
  target_snr: 28
  gain_floor: 0.15
  mu_slope: 0.3
  threshold: 1.25
  split_bands: false
  noise: {learned: false}
decoder: {insertion_penalty: 90}
