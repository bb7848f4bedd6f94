# DNA of melanoma cell lines on Ag/SiNW. Simulated unless data.path names your own maps.
defaults: [colon, _self_]

classes: [SK-MEL-28, A375]  # HaCaT is the control
simulate:
  lines: [HaCaT, SK-MEL-28, A375]
