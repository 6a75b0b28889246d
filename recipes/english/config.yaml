systems: [english]
lexicon: cmudict
define:
  english:
    like: neural
    network: {steps: 21000, width: 192, tied_states: 320, learning_rate: 0.005, quiet_ends: true}
    decoder: {insertion_penalty: 0, lm_weight: 1, lm_penalty: -1}
