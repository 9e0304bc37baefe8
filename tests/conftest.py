import os

from hypothesis import HealthCheck, settings

settings.register_profile(
    "pusu", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("pusu")

# scikit-learn skips one of its estimator checks without this.
os.environ.setdefault("SCIPY_ARRAY_API", "1")
