"""The stated limits on input. Each lies well above what a real campaign needs."""

MAX_OFFERS = 200
MAX_FEATURES = 2_000
MAX_CATEGORIES = 50_000
MAX_CELL_LENGTH = 32_767  # Excel's own, so that any cell can go back out in a workbook
MAX_SPEC_BYTES = 1_000_000
MAX_TITLE_ROWS = 50
