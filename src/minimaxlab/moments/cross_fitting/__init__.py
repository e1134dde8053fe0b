"""The parts of `plug_in`: calibrated weights, the estimate and its interval."""
