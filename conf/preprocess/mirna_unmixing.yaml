despike: null
# To subtract a measured blank: 'preprocess.blank={step: blank, path: blank.txt}'
blank: null
calibrate: null
smooth: {step: savgol, points: 5, order: 1}
# The paper gives only "window 40". It is taken as an opening, in native points.
baseline: {step: morphological, points: 41}
scale: {step: minmax}
steps:
  - ${..despike}
  - ${..blank}
  - ${..calibrate}
  - ${..smooth}
  - ${..baseline}
  - ${..scale}
outliers: none
