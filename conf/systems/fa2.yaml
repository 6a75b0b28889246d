# The baseline behind FA II. `tune` chose the front end and the penalty on Speech Commands.
front_end:
  method: fa2
  span: 0.15
  target_snr: 28
  gain_floor: 0.15
  mu_slope: 0
  mu_minor: 7
  split_bands: false
  noise: {learned: false}
decoder: {insertion_penalty: 90}
