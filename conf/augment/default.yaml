# Of the five, only mixing raised the held-out accuracy on both public cohorts.
defaults: [none, _self_]

mix: 0.5
