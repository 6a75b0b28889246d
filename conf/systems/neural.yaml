# A hybrid network, trained from scratch. With a lexicon its units are phones.
features: {kind: log_mel, filters: 32}
network: {}
decoder: {insertion_penalty: 8.0, lm_weight: 1.1, lm_penalty: -1.5}
