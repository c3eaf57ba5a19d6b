"""The N-gram: counting, smoothing, predicting and exporting, in numpy alone."""
