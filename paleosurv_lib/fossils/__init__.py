"""From fossil occurrences to one row a species."""
