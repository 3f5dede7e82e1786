"""The reader: it gives each file, folder level, piece of a name and column of a dataset a role.

`reader.read_dataset` runs these steps, for `audit`, `fix`, `add` and the Python API:

1. `inventory.py` tells samples from tables, annotations and files that cannot be read, and
   `masks.py` finds the masks among them.
2. `part_folders.py` finds the folders that are parts, and `side_tables.py` the tables and lists
   that describe the samples.
3. `file_sources.py` and `row_sources.py` choose the labels (`labels.py`), and state all of this as
   the sources of params.yaml, which the layouts then read as they would in a project.
4. `given_split.py` puts each sample in its parts.

What is left over may be an id. `data.fields` judges that, for projects too.
"""
