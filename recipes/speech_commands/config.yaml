clips: all  # clips=listed repeats RESULTS.md from the upstream archive
systems: [baseline, ss, fa1, fa2, fa2_learned, logmmse, robust, neural]
