"""Isolated words from a recording or two of each: subspace measures (Tan, Rao and Sagar) and DTW baselines."""
