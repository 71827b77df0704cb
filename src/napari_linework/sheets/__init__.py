"""Shapes as users keep them: with their measurements, their place in the world and their edits."""
