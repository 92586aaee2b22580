"""Recipes, callbacks, scores and run folders."""
