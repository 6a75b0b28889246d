default_noise: generated
longest_pause: 0.4  # a word such as "lights_on" may be a phrase
large_vocabulary: null  # on if every system is of phones
