"""`python -m cachescope.samples [FOLDER]` writes the samples, by default into sample_logs/."""

import sys

from cachescope.samples import write

print(*write(sys.argv[1] if sys.argv[1:] else "sample_logs"), sep="\n")
