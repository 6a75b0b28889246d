# The baseline behind FA I. `tune` chose the front end and the penalties on Speech Commands.
front_end:
  method: fa1
  span: 0.15
  target_snr: 31
  gain_floor: 0.15
  mu_slope: 0
  mu_minor: 4
  split_bands: false
  noise: {learned: false}
decoder:
  insertion_penalty: {clean: 130, multi: 90}
