"""Mail as rows of an ordinary table. docs/details/mail.md states the rules and the limits."""
