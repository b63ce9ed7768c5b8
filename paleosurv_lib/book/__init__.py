"""Writing, executing and building the book."""
