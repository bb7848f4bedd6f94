# Serum SERS of healthy people and two cancers. Simulated unless data.path names your own spectra.
defaults: [file, _self_]

simulate:
  _target_: raman_dl.simulate.clinical.simulate_serum
  patients: [95, 104, 100]  # healthy, liver, nasopharyngeal
  seed: 0
