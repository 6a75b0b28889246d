# `robust` with one part taken out or put in at a time, on dev. Run it in a folder of its own, with --directory.
scored: dev
training: [clean]
systems: [robust, no_vts, no_reestimation, add_powers, raw_level, small_models, paper_cepstra, with_fa2]
define:
  no_vts: {like: robust, decoder: {compensation: null}}
  no_reestimation: {like: robust, decoder: {compensation: {rounds: 0}}}
  add_powers: {like: robust, decoder: {compensation: {exponent: 1}}}
  raw_level: {like: robust, features: {normalise_level: false}}
  small_models: {like: robust, hmm: {states: 16, skips: false, gaussians: 3, silence_gaussians: 6, frames_a_gaussian: 0}}
  paper_cepstra: {like: robust, features: {window: 0.025, cepstra: 12}}
  with_fa2:
    like: robust
    front_end: {method: fa2, span: 0.15, target_snr: 28, gain_floor: 0.15, mu_slope: 0.3, mu_minor: 7, noise: {learned: false}}
