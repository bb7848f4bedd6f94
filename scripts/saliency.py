"""Show which bands decided in a run: python scripts/saliency.py RUN"""

import sys

from raman_dl.cli import main

if __name__ == "__main__":
    main(["explain", *sys.argv[1:]])
