"""Figures: each function takes results and returns a figure."""
