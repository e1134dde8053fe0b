"""Checks of the book itself, too slow for every commit: run them with `python -m audit`."""
