"""Benchmarks for asv. studies/ holds the longer comparisons; docs/benchmarks.md lists them."""
