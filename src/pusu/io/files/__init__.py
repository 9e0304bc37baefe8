"""One module for each format of file, and the steps that lead from bytes to rows."""
