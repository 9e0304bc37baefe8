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
    are_counts = all(factor.working[code].text[0] in "(0123456789" for factor in factors)
    if abs(log) > 20 or not are_counts:
        return ""
    fraction = Fraction(math.exp(log)).limit_denominator(10**6)
    return str(fraction) if math.isclose(fraction, math.exp(log), rel_tol=1e-13) else ""


def _fact(factor: Factor) -> str:
    return f"{factor.name} {factor.relation} {show_value(factor.value)}"


def print_steps(steps: Derivation, probabilities: Floats) -> None:
    shown = np.sort(np.argsort(-probabilities, kind="stable")[:_MOST_CLASSES])
    if steps.weighted:
        _print_weighted(steps, probabilities, shown)
    else:
        _print_factors(steps, shown)
        _print_total(steps, shown)
        _print_posterior(steps, probabilities, shown)
    if hidden := len(probabilities) - len(shown):
        say(f"  The {hidden:,} least likely classes count, but are not shown.")
    best = probabilities.argmax()
    heading(f"MAP class: {steps.classes[best]}, with probability {probabilities[best]:.7g}")


def _print_factors(steps: Derivation, shown: Indices) -> None:
    say("Bayes' theorem: P(class | x) = P(class) × P(x | class) / P(x),")
    say("where P(x | class) is the product of one factor for each column of the row x.")
    for factor in steps.factors:
        if factor.logs is None:
            say(f"  The factor for {_fact(factor)} is left out: {factor.left_out}.")

    used = [factor for factor in steps.factors if factor.logs is not None]
    for code in shown:
        label = steps.classes[code]
        log_joint = steps.log_joint[code]
        heading(f"Class {label}")
        rows = [_line(f"prior P({label})", steps.prior, code)]
        rows += [_line(f"P({_fact(factor)} | {label})", factor, code) for factor in used]
        product = "the product"
        if fraction := _as_fraction(log_joint, [steps.prior, *used], code):
            product += f", {fraction}"
        rows.append([f"joint P(x, {label})", product, "=", show_exp(log_joint), ""])
        table(rows, "<<<<<")


def _line(name: str, factor: Factor, code: int) -> list[str]:
    assert factor.logs is not None
    step = factor.working[code]
    note = ""
    if factor.logs[code] == -math.inf:
        note = "rules this class out"
    elif step.saved_zero:
        note = "smoothing saved a zero"
    return [name, step.text, "=", show_exp(factor.logs[code]), note]


def _print_total(steps: Derivation, shown: Indices) -> None:
    heading("Total probability")
    terms = [show_exp(log) for log in steps.log_joint[shown]]
    if len(shown) < len(steps.classes):
        terms.append("...")
    say(f"  P(x) = {' + '.join(terms)} = {show_exp(steps.log_total)}")
    if any("density" in step.text for factor in steps.factors for step in factor.working):
        say("  A measurement's factor is a density, so P(x) is one too, and may be above 1.")


def _print_posterior(steps: Derivation, probabilities: Floats, shown: Indices) -> None:
    heading("Posterior")
    log_total = steps.log_total
    can_divide = log_total > -math.inf
    if not can_divide:
        say("  No class has a joint probability above 0, so there is nothing to divide.")
        say("  A class that only underflowed wins. If all are ruled out, the priors are given.")
    rows = []
    for code in shown:
        log_joint = steps.log_joint[code]
        division = ""
        posterior = f"{probabilities[code]:.7g}"
        if can_divide:
            division = f"= {show_exp(log_joint)} / {show_exp(log_total)}"
            if not probabilities[code]:  # it may only be too small for a float
                posterior = show_exp(log_joint - log_total)
        rows.append([f"P({steps.classes[code]} | x)", division, f"= {posterior}"])
    table(rows, "<<<")


def _print_weighted(steps: Derivation, probabilities: Floats, shown: Indices) -> None:
    say("A tuned model adds weighted evidence, in natural logarithms, to a baseline.")
    say("Each class's probability is e to its sum, divided by the total of those.")
    say()

    def line(name: str, values: Any, digits: str = "+.4f", note: str = "") -> list[str]:
        if values is None:
            return [name, *[""] * len(shown), note]
        return [name, *(f"{values[code]:{digits}}" for code in shown), note]

    rows = [line("baseline", steps.prior.logs)]
    for factor in steps.factors:
        rows.append(line(_fact(factor), factor.logs, note=factor.left_out))
    rows.append(line("sum", steps.log_joint))
    rows.append(line("probability", probabilities, ".6f"))
    header = ["", *(steps.classes[code] for code in shown), ""]
    table(rows, "<" + ">" * len(shown) + "<", header)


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
