"""From a prompt to what comes next: token healing, candidates, sampling and retrieval."""
