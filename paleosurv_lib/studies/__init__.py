"""Long simulation studies, which resume after a kill and store a small table."""
