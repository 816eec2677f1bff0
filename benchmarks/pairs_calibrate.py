"""`checks.calibrate` on generated right and mutated samplers, against an independent oracle.

python benchmarks/pairs_calibrate.py [--pairs 100] [--first-seed 10000]

Seeds below 10,000 were used in debugging. To replay a pair, give its seed and --pairs 1 --verbose.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from generated_steps.benchmark import main
from generated_steps.scoring import score_calibration

if __name__ == "__main__":
    sys.exit(main(score_calibration, __doc__, 100))
