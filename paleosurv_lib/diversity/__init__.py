"""Phylogenetic diversity (PD) and its loss."""
