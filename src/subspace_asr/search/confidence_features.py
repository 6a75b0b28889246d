"""The inputs of the confidence calibration. They are apart from `confidence`, so that a model file needs no search."""

# The sign that each weight must have, so that a worse fit never raises a confidence. 0 allows either sign.
CONFIDENCE_FEATURES = {
    "likelihood_ratio": 1,
    "length": 0,
    "state_ratio": 1,
    "state_rank": -1,
    "silence_ratio": -1,
    "rival_gain": -1,
    "is_single_phone": -1,
}
