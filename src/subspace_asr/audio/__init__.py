"""Audio files and samples: reading, writing, rates, levels and voice activity."""
