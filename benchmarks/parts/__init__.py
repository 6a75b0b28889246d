"""One module a part. Its `tables(bench)` yields Markdown, and the first line of its docstring is its help."""
