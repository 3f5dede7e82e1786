summary: PASCAL-5i as PFENet's code draws it (give --from its lists/pascal too)
like: pascal5i
benchmark:
  split:
    only: listed.txt
    sampler: pfenet
    novel_pixels: background
    min_pixels: 2048
    min_support_share: 0
    episodes: 5000
    episode_seeds: 1
    # The paper keeps look-alike images neither to one part nor out of one episode.
    group_by: none
    allow:
      [copy-across-parts, near-copy-across-parts, overlap-across-parts, view-across-parts,
       episode-shares-group]
curated:
  listed.txt: {from: ["**/voc_sbd_merge_noduplicate.txt", "**/Segmentation/val.txt"]}
