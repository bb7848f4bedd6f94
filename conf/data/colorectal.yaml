# Normal and cancer tissue of the same patients. Simulated unless data.path names your own spectra.
defaults: [file, _self_]

simulate:
  _target_: raman_dl.simulate.clinical.simulate_colorectal
  patients: 44
  seed: 0
