"""Estimators that adapt to unknown smoothness and overlap. All results here are ours."""
