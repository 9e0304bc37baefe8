"""How often the verdict on calibration is right, on simulated forecasts whose truth is known.

Run: python benchmarks/verdicts.py [SAMPLES]
"""

import sys
from collections import Counter

import numpy as np
from scipy.special import expit

from pusu.metrics.calibration import check_calibration
from pusu.metrics.forecasts import Forecasts

ROWS = (100, 300, 500, 1000, 3000, 10_000)
MEAN_LOG_ODDS = {"30% events": -1.0, "7% events": -3.0, "3% events": -4.0}
ERRORS = {  # the true log odds are shift + slope × the stated, about their mean
    "sound": (0.0, 1.0),
    "odds 1.5 too low": (np.log(1.5), 1.0),
    "odds 1.5 too high": (-np.log(1.5), 1.0),
    "slope 0.7": (0.0, 0.7),
}


def verdict(random: np.random.Generator, rows: int, mean: float, error: str) -> bool | None:
    shift, slope = ERRORS[error]
    spread = random.normal(size=rows)
    happened = random.random(rows) < expit(mean + shift + slope * spread)
    stated = expit(mean + spread)
    forecasts = Forecasts(happened.astype(np.int32), np.c_[1 - stated, stated])
    return check_calibration(forecasts).calibrated


def main(samples: int) -> None:
    random = np.random.default_rng(0)
    print("Percent called calibrated / miscalibrated")
    print("| Forecasts |", " | ".join(f"{rows:,} rows" for rows in ROWS), "|")
    for rate, mean in MEAN_LOG_ODDS.items():
        for error in ERRORS:
            cells = []
            for rows in ROWS:
                said = Counter(verdict(random, rows, mean, error) for _ in range(samples))
                cells.append(
                    f"{100 * said[True] / samples:.0f} / {100 * said[False] / samples:.0f}"
                )
            print(f"| {rate}, {error} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
