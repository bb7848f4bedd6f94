# @package _global_
# A plain multilayer perceptron.
defaults: [network, _self_]

model:
  net:
    _target_: raman_dl.nets.MLP
    depth: 1
    width: 128
    dropout: 0.5

trainer:
  max_epochs: 15

search:
  model.net.depth: {low: 1, high: 3}
  model.net.width: {choices: [32, 64, 128, 256]}
  model.net.dropout: {low: 0.0, high: 0.7}
