shift: 0.0  # largest shift, in cm-1
noise: 0.0  # sd of white noise, as a share of the spread between spectra
gain: 0.0  # largest relative change of scale
background: 0.0  # sd of a smooth background, as a share of the spread between spectra
mix: 0.0  # largest share of another spectrum of the same class
