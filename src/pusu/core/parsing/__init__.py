"""One cell's text as a number, a date or a category."""
