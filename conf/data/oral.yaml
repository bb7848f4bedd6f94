# Raw maps of oral tumours and normal tissue. Simulated unless data.path names your own maps.
defaults: [file, _self_]

simulate:
  _target_: raman_dl.simulate.oral.simulate_oral
  paired: 10  # patients who give both tissues
  tumours: 3
  normals: 1
  seed: 0
