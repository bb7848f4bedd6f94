"""Lightning DataModules and LightningModules, usable in any Trainer."""
