"""The neural acoustic model: one network for training and decoding, and its training."""
