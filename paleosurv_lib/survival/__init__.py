"""Survival models of species durations."""
