"""The tuned model. `fitting` has its steps in order, and docs/method.md their mathematics."""
