"""The screens: what the keys do, and which questions go to the models."""
