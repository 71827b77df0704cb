"""Images in, with their calibration, and results out."""
