"""Train and validate a model: python scripts/train.py model=cnn1d data=colon"""

import sys

from raman_dl.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
