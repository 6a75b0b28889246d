# The first blocks of the model english, with a new output layer for whole words.
features: {kind: log_mel, filters: 32}
network: {adapted: true, width: 192, blocks: 5, word_states: 0, steps: 60, quiet_ends: true}
decoder: {insertion_penalty: 5.0, lm_weight: 1.5, lm_penalty: 0.0}
