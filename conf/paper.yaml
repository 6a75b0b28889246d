# SS, FA I and FA II as Chien and Ting describe them: covariances from nine frames, and multipliers that are chosen for
# each noise and SNR. The paper has no gain floor. This one, at -40 dB, only keeps the output from digital silence.
# The built-in systems use 59 frames and a higher floor, which recognise better.
systems: [baseline, ss, fa1, fa2]
tune: by_condition
untuned: [span, gain_floor, target_snr, mu_slope]
define:
  ss: &paper {front_end: {span: 0.025, gain_floor: 0.01, target_snr: 200, mu_slope: 0}}
  fa1: *paper
  fa2: *paper
