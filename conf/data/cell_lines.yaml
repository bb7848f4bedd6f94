# All five cell lines of the DNA subtypes paper. Simulated unless data.path names your own maps.
defaults: [colon, _self_]

classes: null
region: null
simulate:
  lines: [HaCaT, SK-MEL-28, A375, CaCo-2, HT29]
  each: 20
