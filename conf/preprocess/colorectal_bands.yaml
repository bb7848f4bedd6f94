despike: null
blank: null
calibrate: null
baseline: {step: vancouver, order: 5}
# A five-point mean. The paper smooths, but does not say how.
smooth: {step: savgol, points: 5, order: 1}
scale: {step: area}
steps:
  - ${..despike}
  - ${..blank}
  - ${..calibrate}
  - ${..baseline}
  - ${..smooth}
  - ${..scale}
outliers: none
