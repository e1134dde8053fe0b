"""Default outcome and propensity models, and the cross-fitting loop.

No module here imports scikit-learn until one of its models or splitters is used.
"""
