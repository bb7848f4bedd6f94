despike: null
blank: null
calibrate: null
baseline: {step: vancouver, order: 5}
span: {step: crop, low: 500.0, high: 1700.0}
scale: {step: area}
steps:
  - ${..despike}
  - ${..blank}
  - ${..calibrate}
  - ${..baseline}
  - ${..span}
  - ${..scale}
outliers: none
