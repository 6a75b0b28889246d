"""Word errors, significance and signal quality."""
