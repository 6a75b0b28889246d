"""The default pruning of the beam search. It is apart from the search, so that the settings import no algorithm."""

DEFAULT_BEAM = 13.0  # in scaled log-likelihood
DEFAULT_MAX_ACTIVE = 1500  # HMM states in a frame
