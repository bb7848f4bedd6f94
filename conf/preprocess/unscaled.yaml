# The default steps, with absolute intensity kept.
despike: {step: despike, threshold: 5.0, max_points: 5, narrowest_band: 8.0}
blank: null
calibrate: null
baseline: {step: asls}
smooth: null
steps:
  - ${..despike}
  - ${..blank}
  - ${..calibrate}
  - ${..baseline}
  - ${..smooth}
outliers: robust
