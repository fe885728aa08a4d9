"""The scikit-learn contract: validate, delegate, store."""
