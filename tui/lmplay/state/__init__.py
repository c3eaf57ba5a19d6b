"""What is on screen, as values that can be saved."""
