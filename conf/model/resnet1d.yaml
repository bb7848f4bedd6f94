# @package _global_
# Strided residual stages (Ho et al. 2019).
defaults: [network, _self_]

model:
  net:
    _target_: raman_dl.nets.ResNet1D
    stages: 2
    blocks: 1  # in each stage
    width: 16
    kernel: 5
    dropout: 0.7
  lr: 3.0e-3

trainer:
  max_epochs: 15

search:
  model.net.stages: {low: 2, high: 5}
  model.net.width: {choices: [8, 16, 32]}
  model.net.kernel: {choices: [3, 5, 9]}
  model.net.dropout: {low: 0.0, high: 0.8}
