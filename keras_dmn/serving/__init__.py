"""Export to a SavedModel that TF Serving can run with nothing of this package."""
