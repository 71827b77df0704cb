"""From edge points to elementary segments, Hough modes and segments."""
