# Any option of Lightning's Trainer can be given as trainer.NAME=VALUE.
max_epochs: 30
accelerator: auto  # a CUDA GPU where there is one, else the CPU
devices: 1
precision: auto  # bf16-mixed on a CPU that computes in bfloat16, else 32-true
