"""Estimates from pairs of samples: Lincoln, Chapman and the decay of their overlap."""
