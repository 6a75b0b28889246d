"""Whole recognisers: the systems, the model file and `Recognizer`."""
