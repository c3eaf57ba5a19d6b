"""The Write page as a conversation, for a model that has a chat template."""
