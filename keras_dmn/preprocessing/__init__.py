"""Examples to ids and batches, and ids back to text."""
