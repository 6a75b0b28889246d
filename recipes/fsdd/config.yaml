systems: [baseline, ss, fa1, fa2, fa2_learned, logmmse, robust, neural]
# What `./run.sh tune --config recipe=fsdd` chose on dev, where it differs from the built-in systems.
tuned:
  baseline: {decoder: {insertion_penalty: {clean: 90, multi: 20}}}
  ss:
    front_end: {mu_principal: 1.5}
    decoder: {insertion_penalty: {clean: 90, multi: 60}}
  fa1:
    front_end: {target_snr: 28, mu_principal: 1.5, mu_minor: 7, mu_slope: 0.3, false_alarm: 0.95}
    decoder: {insertion_penalty: {clean: 90, multi: 40}}
  fa2:
    front_end: {mu_principal: 1.5, mu_slope: 0.3}
    decoder: {insertion_penalty: {clean: 90, multi: 40}}
  fa2_learned: {decoder: {insertion_penalty: {clean: 90, multi: 60}}}
  logmmse:  # the search ends where it starts, so this is the best of several starts
    front_end: {gain_floor: 0.15, smoothing: 0.95}
    decoder: {insertion_penalty: {clean: 90, multi: 40}}
  robust: {decoder: {insertion_penalty: 20}}
