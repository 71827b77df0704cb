"""From segments to rectangles."""
