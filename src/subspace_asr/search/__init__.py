"""From the scores of any acoustic model to words: topology, grammars, the graph compiler and the search."""
