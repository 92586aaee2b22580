"""An `Answer`, and its pictures in a terminal, a plot and HTML."""
