"""Rows with a blank that training did not learn, which Python answers by total probability.

ONNX works that out too. In SQL it would take thousands of expressions for every row.
"""

from __future__ import annotations

import math

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.formula import Formula, apply, total, where
from pusu.core.unknowns import LEAST_PROBABILITY, TotalProbability
from pusu.core.wording import listed
from pusu.errors import notify


def _blanks(unknowns: TotalProbability) -> dict[str, Formula]:
    """Return the test for a blank in each feature that has learned none."""
    layout = unknowns.layout
    return {n: layout.bin_formulas[n].equals(layout.axes[n].missing_bin) for n in unknowns.gaps}


def notify_of_gaps(fitted: Fitted, outcome: str) -> None:
    """Name the columns in which a blank has this outcome, if there are any."""
    gaps = fitted.total_probability.gaps if fitted.total_probability else ()
    if columns := dict.fromkeys(fitted.schema.features[name].column for name in gaps):
        notify(
            f"Rows with a blank in {listed(columns, len(columns))} get {outcome}, because training "
            "had too few blanks there to learn from. Predict those rows with pusu or ONNX, which "
            "average over what the value might be."
        )


def refusing_gaps(fitted: Fitted, unknowns: TotalProbability, scores: Formula) -> Formula:
    """Refuse those rows, and say which they are."""
    notify_of_gaps(fitted, "NULL in SQL")
    return Formula("refusing", scores, *_blanks(unknowns).values())


def averaging_gaps(fitted: Fitted, unknowns: TotalProbability, scores: Formula) -> Formula:
    """Give those rows the scores of `TotalProbability.log_probabilities`."""
    layout, blanks = unknowns.layout, _blanks(unknowns)
    log_shares, informants, starts, log_lifts, moments = unknowns.components
    flags = {name: apply("double", test) for name, test in blanks.items()}
    gaps = Formula("stack", *flags.values())
    reads = np.array([[name in grid.features for grid in layout.grids] for name in flags], float)
    affected = np.flatnonzero(reads.any(axis=0))

    def chosen(value: Formula) -> Formula:
        return Formula("on_chosen_rows", value)

    # A term's evidence is taken back where it is unknown.
    unknown = {
        at: total(("", flags[name]) for name in layout.grids[at].features if name in flags) > 0
        for at in affected.tolist()
    }
    evidence = unknowns.lookup.formulas()
    taken = total(("", where(test, evidence[at][1], 0)) for at, test in unknown.items())
    known = chosen(scores - taken) - unknowns.prior_shift
    lifts = []
    for (term, to_coarse), table in zip(informants, np.split(log_lifts, starts[1:]), strict=False):
        coarse = layout.bin_formulas[layout.grids[term].axes[0].key].pick(to_coarse)
        coarse = where(unknown[term], len(table) - 1, coarse) if term in unknown else coarse
        lifts.append(("", chosen(coarse).pick(table)))
    terms = chosen(gaps).dot(reads[:, affected]).clip(0, 1)
    found = Formula("averaged", known, terms, total([("", log_shares), *lifts]), moments[affected])
    shift = np.where(np.isfinite(fitted.baseline), unknowns.prior_shift, -math.inf)
    logs = apply("ln", found.clip(LEAST_PROBABILITY, math.inf)) + shift
    return Formula("replacing_rows", scores, gaps.reduce("max") > 0, [logs])
