"""Find the samples that must stay on one side of a split, and join them into groups.

A link is a row of a table with the columns `a` and `b` (two sample ids), `kind` and `score`. Its
kind is `exact` (equal content), `near` (an edited copy), `overlap` (shared pixels or sound), `view`
(another picture of one object) or `sequence` (consecutive frames).
`discover.py` runs the searches, and applies what users have decided (`settings.py`).

Rows of values, signals and volumes each have a folder: `rows/`, `signals/` and `volumes/`.

Exact copies share a hash (`exact.py`), and near-copies of texts are found by MinHash
(`minhash.py`). Images are searched on their stored thumbnails (`thumbnails.py`), in these steps:

1. Candidates. Each image gets coarse descriptors of its crops, tilts and turns (`descriptors.py`).
   An inverted index finds similar descriptors without comparing all pairs (`index.py`), and the
   best few pairs of each image are kept (`candidates.py`).
2. Screening. In a large dataset, a rough alignment of tiny pictures drops most of the candidates
   at little cost (`screen.py`).
3. Verification. Each remaining pair is aligned, and linked if its fine detail agrees
   (`verify.py`). Steps 2 and 3 share `warps.py` and `correlation.py`; `compare.py` runs both and
   stores their verdicts. `near.py` repeats steps 1 to 3 until clusters of copies stop growing.
4. Sequences (`sequences.py`). Each image's appearance becomes a vector (`appearance.py`), and the
   files are put in the order of their names (`frame_order.py`). `runs.py` tells video frames from
   still pictures, and `cuts.py` finds where one video ends, helped by changes of resolution or of
   the black border (`framing.py`). Each frame is then linked to the next one of its video.
5. Keypoints (`related.py` runs steps 5 and 6). The scan has described each image's blobs
   (`scale_space.py`, `keypoints.py`). Similar keypoints vote for pairs (`votes.py`), and the best
   pairs are aligned (`aligned.py`): a warp is fitted (`fit.py`), and the overlap is compared
   (`agreement.py`). `judge.py` decides which pairs are links, against the dataset's other pairs.
6. Pictures that do not align: photographs taken in a row (`bursts.py`), and frames whose names give
   no order (`loose_frames.py`).
7. Groups. The connected components of the links and of the declared groups are the sets that a
   split must keep whole (`groups.py`).
"""
