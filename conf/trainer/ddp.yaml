# One fit shared between processes: every GPU, or trainer.devices=2 on the CPU.
defaults: [default, _self_]

strategy: ddp
devices: auto
