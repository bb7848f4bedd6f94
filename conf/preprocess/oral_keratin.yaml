# Raw counts: fluorescence and glass are components for MCR to resolve, not background.
despike: {step: despike, threshold: 5.0, max_points: 5, narrowest_band: 8.0}
blank: null
calibrate: null
steps:
  - ${..despike}
  - ${..blank}
  - ${..calibrate}
outliers: none
