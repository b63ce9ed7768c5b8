"""Ranked tree shapes with abundances: simulation and estimation."""
