"""The reader: it gives each file, folder level, piece of a name and column of a dataset a role.

`reader.read_dataset` runs these steps, for `audit`, `fix`, `add` and the Python API:

1. `survey.py` reads the tables, and with `inventory.py` tells samples from tables, notes and files
   that cannot be read. `annotations.py` finds the masks and the boxes.
2. `part_folders.py` finds the folders that are parts, and `side_tables.py` the tables and lists
   that describe the samples.
3. `file_sources.py` and `row_sources.py` choose the labels (`labels.py`), and state all of this as
   the sources of params.yaml, which the layouts then read as they would in a project.
4. `find_split.py` puts each sample in its parts.

`roles.py` says what came of it, and `questions.py` what was not understood.

What is left over may be an id. `data.fields` judges that, for projects too.
"""
