defaults: [none, _self_]

shift: 2.0
noise: 0.2
gain: 0.05
background: 0.3
mix: 0.5
