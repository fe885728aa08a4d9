"""Epochs, batches, stopping and parallel networks, in torch, for whichever solver."""
