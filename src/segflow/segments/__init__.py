"""Compare segments: profiles, distances, normalization, sampling noise and labels."""
