"""Looking inside a forward pass, and changing it: traces, ablation, the logit lens."""
