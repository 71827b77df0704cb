"""From pixels to the world: pixel sizes, transforms and map coordinates."""
