"""One object for each kind of answer. It owns the targets, the loss, the metrics and the text."""
