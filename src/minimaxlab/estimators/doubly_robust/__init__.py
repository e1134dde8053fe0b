"""The parts of `EffectProjection`: scores, overlap check, average, projection, ball and plot."""
