# DNA of colon cell lines on Ag/SiNW. Simulated unless data.path names your own maps.
defaults: [file, _self_]

classes: [CaCo-2, HT29]  # HaCaT is the control
region: HW
regions:
  LW: [125.25, 549.27]
  HW: [2303.16, 3399.83]
simulate:
  _target_: raman_dl.simulate.cell_lines.simulate_cell_lines
  lines: [HaCaT, CaCo-2, HT29]
  drops: 10
  each: 24
  seed: 0
