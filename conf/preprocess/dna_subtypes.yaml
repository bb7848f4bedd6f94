# No scaling: the paper's LRA model lives on absolute intensity.
despike: null
blank: null
calibrate: null
# The paper's instrument removed the cubic background; for such exports, preprocess.baseline=null.
baseline: {step: vancouver, order: 3}
# 91 points of the paper's axis. It keeps only 15% of the height of a line 8 cm-1 wide.
smooth: {step: savgol, window: 175.0, order: 3}
steps:
  - ${..despike}
  - ${..blank}
  - ${..calibrate}
  - ${..baseline}
  - ${..smooth}
outliers: three_sigma
# data.region is applied after the steps, so that the wide window sees beyond its edges.
crop: last
