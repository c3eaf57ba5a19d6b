"""Drawing. A widget takes data and gives lines; it calls no model."""
