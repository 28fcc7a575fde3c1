"""Results as words and as one HTML page."""
