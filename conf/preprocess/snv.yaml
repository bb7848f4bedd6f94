steps:
  - {step: snv}
outliers: none
