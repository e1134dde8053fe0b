"""The guarded smoother and the confidence band of `ResponseCurve`, on the unit cube."""
