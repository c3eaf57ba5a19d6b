"""Child processes for the models and the trainer, and the messages that pass to and from them."""
