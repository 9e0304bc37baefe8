"""scikit-learn estimators. They check parameters and input, and hold no mathematics."""
