"""Tables from text files, workbooks and DataFrames, read by the roles of their columns."""
