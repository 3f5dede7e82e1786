"""Find rows of values that are copies: rounded, rescaled, or equal but for an index column.

`search.py` runs the steps. Each kind of copy is a way to compare rows, with a tolerance for each
value (`comparisons.py`); `scales.py` finds the map between two tables in different units. A k-d
tree finds the rows that agree within the tolerance (`matching.py`). Rows of real tables often agree
by coincidence, so `chance.py` keeps only the matches that the table's other rows make implausible.
`excess.py` adds those between two tables that are too many to be coincidences.
"""
