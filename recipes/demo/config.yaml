default_noise: generated
systems: [baseline, ss, fa1, fa2, robust, neural]
define:
  neural: {network: {steps: 300, width: 96, blocks: 5}}  # a small budget
classifier: {speakers: 1, draws: 2}  # keeps the demo short
