"""The ``nmfdnn`` command."""
