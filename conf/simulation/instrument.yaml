# Training mixtures on the references' own scale, with what instruments do to them.
recipe: instrument
shift: 6.0  # cm-1
gain: 0.5
background: 3.0  # the tallest, over the mixture's range of intensity
continuum: 0.05  # relative sd of the references' broad part
noise: 20.0  # the most, over that between replicates
spikes: 0.15  # share of spectra
