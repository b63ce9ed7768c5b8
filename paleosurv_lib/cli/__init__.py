"""The command line: parse options, call an analysis, write its files."""
