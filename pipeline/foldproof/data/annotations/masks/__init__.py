"""Raw annotations, and the class-id PNGs that they become."""

# The id of pixels that neither a loss nor a score looks at.
IGNORE_ID = 255
# What params.yaml writes in place of a class for such pixels, and for boxes to leave out.
IGNORE_NAME = "ignore"
