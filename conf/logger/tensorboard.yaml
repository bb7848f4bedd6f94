csv: true
tensorboard: true
