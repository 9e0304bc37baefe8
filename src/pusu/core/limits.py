"""The stated limits. docs/details/files.md lists them for users."""

MAX_COLUMNS = 20_000  # of a file or frame; a matrix may be wider
MAX_CLASSES = 10_000
MAX_CELL_BYTES = 64 << 20
MAX_MAIL_BYTES = 512 << 10  # the rest of a mail is not read
MAX_WORKBOOK_BYTES = 1 << 30  # unpacked
MAX_SHEET_CELLS = 20_000_000  # in the rectangle from A1 to the last value
MAX_MODEL_BYTES = 4 << 30  # unpacked
MAX_MANIFEST_BYTES = 256 << 20  # the part of a model file that holds names and categories

# Past these, the rarest are dropped with a notice, so that an endless stream fits in memory.
MAX_TOKENS = 2_000_000  # in one text column
MAX_CATEGORIES = 500_000  # in one column
MAX_COUNTS = 40_000_000  # categories times classes, or pairs of a token and a class that occur
MAX_CROSS_COUNTS = 500_000  # combinations of one cross, times classes. These go with no notice
