"""Shows where a model looked: in a terminal, a plot, a notebook, a file and a browser."""
