"""Hits as pictures, pages and tables."""
