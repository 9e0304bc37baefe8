"""Opening files of earlier formats. No other package knows of them."""

from pusu.core.records import RECORDS
from pusu.store.codec import Builders
from pusu.store.upgrade.format_1 import format_1_builders
from pusu.store.upgrade.format_2 import format_2_builders


def builders_for(version: int) -> Builders:
    """Return the builders of a format's records."""
    if version == 1:
        return format_1_builders()
    if version == 2:
        return format_2_builders()
    return RECORDS
