"""Files and DataFrames as blocks of cells, and cells as numbers, dates, labels and ids."""
