"""Small windows over the page."""
