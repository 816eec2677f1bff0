"""Run the scripts that confirm docs/findings.md. None of them imports this package.

python benchmarks/findings.py [WORD ...]    only the scripts whose names contain one of the words
"""

import subprocess
import sys
from pathlib import Path


def main():
    words = sys.argv[1:] or [""]
    for script in sorted(Path(__file__).with_name("upstream").glob("*.py")):
        if any(word in script.stem for word in words):
            run = subprocess.run([sys.executable, script], capture_output=True, text=True)
            print(f"== {script.stem}\n{run.stderr if run.returncode else run.stdout}", flush=True)


if __name__ == "__main__":
    main()
