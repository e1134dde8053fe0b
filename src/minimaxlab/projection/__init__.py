"""Confidence balls for projections of the conditional average treatment effect."""
