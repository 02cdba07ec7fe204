"""Hertkorn's frequency-preserving CNN (DCASE 2022 Task 5), trained on the shots alone."""

from callmark.systems.freqcnn.system import FreqCNN

__all__ = ["FreqCNN"]
