"""Epochs, batches, checks and parallel networks, for whichever solver and device."""
