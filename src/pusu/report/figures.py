"""Figures in words."""


def share(value: float) -> str:
    """Never rounded to 0% or 100%, which would claim a certainty that is not there."""
    if 0 < value < 0.001:
        return "under 0.1%"
    if 0.999 < value < 1:
        return "over 99.9%"
    return f"{value:.0%}" if value in (0, 1) else f"{value:.1%}"
