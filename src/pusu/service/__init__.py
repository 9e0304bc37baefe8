"""`pusu serve`: a model behind HTTP, with a page for trying cases. It needs the extra `serve`."""
