"""Worked examples of a front end of one's own."""
