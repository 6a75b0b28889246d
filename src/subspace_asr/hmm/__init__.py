"""Gaussian mixtures as the acoustic model: their training, and their compensation for noise."""
