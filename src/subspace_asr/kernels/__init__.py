"""Compiling hot loops, and the numerics that they share. All use of numba's internals is here."""
