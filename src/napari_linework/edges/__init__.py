"""From pixels to edge points."""
