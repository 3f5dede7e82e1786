"""Find volumes that are copies: flipped, reoriented, resampled, cropped or normalised.

Each volume is laid on a few coarse grids (`grids.py`), where its strongest blobs are described
(`keypoints.py`). An index matches the descriptors, and matches that agree on one alignment make a
candidate (`candidates.py`). Scans of two people agree at that scale too, so a candidate is linked
only if its finest detail agrees (`verify.py`). `search.py` runs the steps.
"""
