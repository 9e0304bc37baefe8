"""The working of `pusu explain --steps`, written out."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from pusu.classic import Factor
from pusu.cli.console import heading, say, table
from pusu.explain.steps import Derivation
from pusu.explain.values import show_value
from pusu.kernels.arrays import Floats, Indices

_MOST_CLASSES = 8  # whose working is written out


def show_exp(log: float) -> str:
    """Write e to this power in seven digits, however far past the range of a float it is."""
    if log == -math.inf or abs(log) < 700:
        return f"{math.exp(log):.7g}"
    if abs(log) > 1e8:  # no digit of it is known any more
        return f"exp({log:.7g})"
    power, rest = divmod(log / math.log(10), 1)
    return f"{10**rest:.7g}e{power:+.0f}"


def _as_fraction(log: float, factors: list[Factor], code: int) -> str:
    """Write the product as a simple fraction, if every factor is a fraction of counts."""
    if abs(log) > 20 or not all(f.working[code].text[0] in "(0123456789" for f in factors):
        return ""
    fraction = Fraction(math.exp(log)).limit_denominator(10**6)
    return str(fraction) if math.isclose(fraction, math.exp(log), rel_tol=1e-13) else ""


def _fact(factor: Factor) -> str:
    return f"{factor.name} {factor.relation} {show_value(factor.value)}"


def print_steps(steps: Derivation, found: Floats) -> None:
    shown = np.sort(np.argsort(-found, kind="stable")[:_MOST_CLASSES])
    (_print_weighted if steps.weighted else _print_classic)(steps, found, shown)
    if len(shown) < len(found):
        say(f"  The {len(found) - len(shown):,} least likely classes count, but are not shown.")
    best = found.argmax()
    heading(f"MAP class: {steps.classes[best]}, with probability {found[best]:.7g}")


def _print_classic(steps: Derivation, found: Floats, shown: Indices) -> None:
    classes, joint, total = steps.classes, steps.log_joint, steps.log_total
    used = [factor for factor in steps.factors if factor.logs is not None]
    say("Bayes' theorem: P(class | x) = P(class) × P(x | class) / P(x),")
    say("where P(x | class) is the product of one factor for each column of the row x.")
    for factor in steps.factors:
        if factor.logs is None:
            say(f"  The factor for {_fact(factor)} is left out: {factor.left_out}.")
    for code in shown:
        label = classes[code]
        heading(f"Class {label}")
        rows = [_line(f"prior P({label})", steps.prior, code)]
        rows += [_line(f"P({_fact(factor)} | {label})", factor, code) for factor in used]
        exact = _as_fraction(joint[code], [steps.prior, *used], code)
        product = f"the product, {exact}" if exact else "the product"
        table([*rows, [f"joint P(x, {label})", product, "=", show_exp(joint[code]), ""]], "<<<<<")
    heading("Total probability")
    terms = " + ".join([*map(show_exp, joint[shown]), *["..."] * (len(shown) < len(classes))])
    say(f"  P(x) = {terms} = {show_exp(total)}")
    if any("density" in step.text for factor in used for step in factor.working):
        say("  A measurement's factor is a density, so P(x) is one too, and may be above 1.")
    heading("Posterior")
    if total == -math.inf:
        say("  No class has a joint probability above 0, so there is nothing to divide.")
        say("  A class that only underflowed wins. If all are ruled out, the priors are given.")
    table(
        [
            [
                f"P({classes[code]} | x)",
                f"= {show_exp(joint[code])} / {show_exp(total)}" * (total > -math.inf),
                f"= {found[code]:.7g}"
                if found[code] or total == -math.inf
                else f"= {show_exp(joint[code] - total)}",
            ]
            for code in shown
        ],
        "<<<",
    )


def _line(name: str, factor: Factor, code: int) -> list[str]:
    assert factor.logs is not None
    (text, saved_zero), log = factor.working[code], factor.logs[code]
    note = (
        "rules this class out" if log == -math.inf else "smoothing saved a zero" * bool(saved_zero)
    )
    return [name, text, "=", show_exp(log), note]


def _print_weighted(steps: Derivation, found: Floats, shown: Indices) -> None:
    say("A tuned model adds weighted evidence, in natural logarithms, to a baseline.")
    say("Each class's probability is e to its sum, divided by the total of those.")
    say()

    def line(name: str, values: Any, digits: str = "+.4f", note: str = "") -> list[str]:
        return [name, *("" if values is None else f"{values[at]:{digits}}" for at in shown), note]

    rows = [line("baseline", steps.prior.logs)]
    rows += [line(_fact(f), f.logs, note=f.left_out) for f in steps.factors]
    rows += [line("sum", steps.log_joint), line("probability", found, ".6f")]
    table(rows, "<" + ">" * len(shown) + "<", ["", *(steps.classes[at] for at in shown), ""])


def steps_as_json(steps: Derivation) -> dict[str, Any]:
    def of_factor(factor: Factor) -> dict[str, Any]:
        return {
            "name": factor.name,
            "value": factor.value,
            "log": factor.logs,
            "working": [step.text for step in factor.working],
            "left_out": factor.left_out or None,
        }

    facts: dict[str, Any] = {
        "prior": of_factor(steps.prior),
        "factors": list(map(of_factor, steps.factors)),
    }
    if not steps.weighted:  # weighted evidence has no joint probability
        with np.errstate(over="ignore"):
            joint = np.exp(steps.log_joint)
        facts["joint"] = dict(zip(steps.classes, joint, strict=True))
        facts["log_joint"] = dict(zip(steps.classes, steps.log_joint, strict=True))
        facts["total_probability"] = joint.sum()
    return facts
