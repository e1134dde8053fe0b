"""Ordinary IPython kernels that ignore the user's settings and end with the command."""
