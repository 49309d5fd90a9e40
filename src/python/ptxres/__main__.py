"""`python -m ptxres` runs the program, where its folder is not on the PATH."""

import subprocess
import sys

from . import program

sys.exit(subprocess.run([str(program()), *sys.argv[1:]], check=False).returncode)
