"""The default outcome and propensity models, beside DoubleML with LightGBM."""
