"""Experiments: recipes, tuning, the stages and what their rules need."""
