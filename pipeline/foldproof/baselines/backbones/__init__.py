"""Pretrained networks, and the features that they give."""
