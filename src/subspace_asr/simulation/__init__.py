"""Making speech harder: transforms that compose, noises, splicing and the conditions of an experiment."""
