rate: 16000
splice: false
train_on_dev: true  # unless dev is scored or tuned on
lexicon: cmudict
systems: [baseline, robust, phones, neural]
define:
  neural:
    features: {filters: 40}
    network: {steps: 4500, tied_states: 300}
shared:
  decoder: {lm_order: 3}
# Chosen on dev, where they differ from the built-in systems.
tuned:
  baseline: {decoder: {lm_weight: 18, lm_penalty: 0}}
  robust: {decoder: {lm_weight: 14, lm_penalty: -15}}
