"""Stored results: predictions, references and their records. Scores are never stored."""
