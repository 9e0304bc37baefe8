"""Quality and speed, each measured beside scikit-learn in the same run."""
