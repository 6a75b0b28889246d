# What dimension selection and following the SNR are worth, on the dev set of the fsdd recipe.
# Run it in a folder of its own, with --directory.
scored: dev
training: [clean]
systems: [fa2, fixed_dimension, equal_multipliers, fixed_multipliers, fixed_floor, nine_frames]
define:
  fixed_dimension: {like: fa2, front_end: {dimension: 10}}
  equal_multipliers: {like: fa2, front_end: {mu_principal: 1.5, mu_minor: 1.5}}
  fixed_multipliers: {like: fa2, front_end: {mu_slope: 0}}
  fixed_floor: {like: fa2, front_end: {target_snr: 200}}
  nine_frames: {like: fa2, front_end: {span: 0.025}}
