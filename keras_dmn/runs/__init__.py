"""Whole runs: their settings, their folders, and reports on the models that they train."""
