"""The estimators whose weights are predicted: one for bits and labels, and one for levels."""
