# Each step has a name, so that it can be changed from the command line:
#   preprocess.despike.threshold=8    preprocess.baseline.step=vancouver    preprocess.baseline=null
despike: {step: despike, threshold: 5.0, max_points: 5, narrowest_band: 8.0}
blank: null
calibrate: null
# AsLS has one solution, so like spectra get like baselines; arPLS can run off at an end.
baseline: {step: asls}
smooth: null
scale: {step: snv}
steps:
  - ${..despike}
  - ${..blank}
  - ${..calibrate}
  - ${..baseline}
  - ${..smooth}
  - ${..scale}
outliers: robust
