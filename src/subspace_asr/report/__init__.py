"""The results as one document with its figures, and its rendering as Markdown, HTML and LaTeX."""
