"""The command line: parse options, call an analysis, write its files.

Commands import what they need when they run, so that ``--help`` answers without JAX.
"""
