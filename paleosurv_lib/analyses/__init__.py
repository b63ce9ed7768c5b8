"""Whole analyses: what the commands and the chapters call."""
