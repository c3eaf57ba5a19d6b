"""The N-gram: counting, smoothing, predicting and the ARPA format, in numpy alone."""
