"""Epochs, batches, stopping and parallel networks, for whichever solver. Importing a module here imports torch."""
