"""Results for people: self-contained HTML pages, and the objects that save them."""
