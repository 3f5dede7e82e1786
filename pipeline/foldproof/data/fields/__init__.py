"""Judge the columns and the pieces of paths that have no role yet: could one be a patient's id?

`profile.py` measures how a field's values look and repeat, `hints.py` reads its name, and
`judge.py` weighs the two. `undeclared.py` applies that to a dataset's samples.
"""
