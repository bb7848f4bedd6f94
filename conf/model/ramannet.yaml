# @package _global_
# A dense layer for each overlapping window (Ibtehaz et al. 2023).
defaults: [network, _self_]

model:
  net:
    _target_: raman_dl.nets.RamanNet
    window: 50  # points
    units: 25  # for each window
    width: 128
    dropout: 0.5

trainer:
  max_epochs: 15

search:
  model.net.window: {choices: [16, 32, 50, 80]}
  model.net.units: {choices: [8, 16, 25]}
  model.net.width: {choices: [64, 128, 256]}
  model.net.dropout: {low: 0.0, high: 0.7}
