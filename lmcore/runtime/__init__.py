"""What makes a model fast. It is applied from outside, so that `models/` can stay plain."""
