"""WeightPredictedMLP."""
