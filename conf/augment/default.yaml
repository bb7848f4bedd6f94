defaults: [none, _self_]
