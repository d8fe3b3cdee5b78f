"""Immutable segments under one atomically replaced manifest. Knows arrays, not pictures."""
