"""Searches for a model's best settings with KerasTuner."""
