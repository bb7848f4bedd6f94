# The default steps, with absolute intensity kept.
defaults: [default, _self_]

scale: null
