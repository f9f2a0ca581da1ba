"""Which panel of features separates the classes: models score a subset, searches choose
which to visit.
"""
