import os

from hypothesis import HealthCheck, settings

settings.register_profile(
    "pusu", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("pusu")

# scikit-learn skips one of its estimator checks without this.
os.environ.setdefault("SCIPY_ARRAY_API", "1")

# The manual's recipe for MLflow is run on local files alone, and nothing is sent anywhere.
os.environ["MLFLOW_TRACKING_URI"] = "mlruns"
os.environ["MLFLOW_ALLOW_FILE_STORE"] = "true"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
