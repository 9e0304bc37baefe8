"""What one axis of a term reads."""

from pusu.core.records import record


@record()
class Variable:
    feature: str

    @property
    def features(self) -> tuple[str, ...]:
        return (self.feature,)

    @property
    def key(self) -> str:
        return self.feature
