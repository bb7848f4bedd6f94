# @package _global_
# Wide kernels, batch norm and a dense head (Liu et al. 2017).
defaults: [network, _self_]

model:
  net:
    _target_: raman_dl.nets.WideCNN
    kernels: [21, 11, 5]
    width: 8  # filters of the first block; each later one has twice as many
    dense: 64
    dropout: 0.5

trainer:
  max_epochs: 15

search:
  model.net.width: {choices: [4, 8, 16]}
  model.net.dense: {choices: [32, 64, 128, 256]}
  model.net.dropout: {low: 0.0, high: 0.7}
