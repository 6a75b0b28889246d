# Larger whole-word GMM-HMMs, with VTS compensation for the noise of each utterance.
features: {window: 0.03, cepstra: 15, c0: true, energy: false, normalise_level: true}
hmm:
  states: 20
  skips: true
  gaussians: 9
  silence_gaussians: 27
  frames_a_gaussian: 180
  passes: 20
  variance_prior: 5
decoder:
  compensation: {}
  slow_fast_speech: true
  insertion_penalty: {clean: 90, multi: 60}
