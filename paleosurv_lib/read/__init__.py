"""Readers for the files that people have: tables, occurrence downloads, trees and names."""
