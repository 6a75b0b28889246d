# Tied-state triphone GMM-HMMs, with VTS compensation.
features: {cepstra: 15, c0: true, energy: false, normalise_level: true}
hmm:
  units: phones
  states: 3
  tied_states: 800
  gaussians: 8
  silence_gaussians: 24
  speeds: [0.88, 0.94, 1.06, 1.12]
  passes: 12
  frames_a_gaussian: 80
  variance_prior: 20
decoder:
  compensation: {}
  insertion_penalty: 60
