"""Small language models that can be trained, asked and looked into. No terminal code."""
