"""Segmentation masks: read raw ones in any encoding, and store them as maps of class ids."""

# The id of pixels that neither a loss nor a score looks at.
IGNORE_ID = 255
# What params.yaml writes in place of a class for such pixels, and for boxes to leave out.
IGNORE_NAME = "ignore"
