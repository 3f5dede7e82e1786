summary: PASCAL-5i as HSNet's code draws it (give --from its data/splits/pascal too)
like: pascal5i
benchmark:
  split:
    only: listed.txt
    sampler: hsnet
    novel_pixels: background
    # The lists of images and classes are the area filter.
    min_support_share: 0
    episode_seeds: 1
    # The paper keeps look-alike images neither to one part nor out of one episode.
    group_by: none
    allow:
      [copy-across-parts, near-copy-across-parts, overlap-across-parts, view-across-parts,
       episode-shares-group, repeated-support]
  scoring:
    resolution: 400
curated:
  listed.txt: {from: ["**/trn/fold*.txt", "**/val/fold*.txt"]}
