"""The evidence for hypotheses: overall, by group, and over resampled workers."""
