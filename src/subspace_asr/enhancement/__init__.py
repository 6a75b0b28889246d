"""Front ends: Chien and Ting's subspace enhancers SS, FA I and FA II, and users' own."""
