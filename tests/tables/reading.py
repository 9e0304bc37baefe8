from tests.io.reading import as_list, features_of, learn, notices, reread  # noqa: F401
