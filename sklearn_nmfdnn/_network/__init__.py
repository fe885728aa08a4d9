"""Weights and forward passes, written once for numpy and torch."""
