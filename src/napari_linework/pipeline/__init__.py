"""The stages put together, from a plane of pixels to segments and rectangles."""
