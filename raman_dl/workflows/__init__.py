"""A function for each command; the only code that sees a Hydra config."""
