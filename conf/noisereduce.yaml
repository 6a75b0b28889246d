# Spectral subtraction and noisereduce beside FA II, for the recipe fsdd. It needs `pip install noisereduce`.
# The options and the penalties were chosen on dev: see docs/front_ends.md.
systems: [baseline, fa2, subtraction, noisereduce, noisereduce_tuned]
define:
  subtraction:
    front_end: {function: "subspace_asr.examples.spectral_subtraction:denoise"}
    decoder: {insertion_penalty: {clean: 60, multi: 20}}
  noisereduce:
    front_end: {function: "subspace_asr.examples.with_noisereduce:denoise"}
    decoder: {insertion_penalty: {clean: 130, multi: 0}}
  noisereduce_tuned:
    front_end:
      function: "subspace_asr.examples.with_noisereduce:denoise"
      options: {stationary: true, prop_decrease: 0.8}
    decoder: {insertion_penalty: {clean: 130, multi: 40}}
