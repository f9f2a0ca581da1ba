"""The second stage, for plain tables: which way round a table is."""
