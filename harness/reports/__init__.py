"""Leaderboards: a view of stored results, recomputed from their predictions."""
