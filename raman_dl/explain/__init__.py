"""Which bands decided: attributions, band importance and partial dependence."""
