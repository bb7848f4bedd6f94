"""The model contract, its implementations, and the saved model."""
