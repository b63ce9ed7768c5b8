"""Comparisons of speed with peers, as ratios from one run."""
