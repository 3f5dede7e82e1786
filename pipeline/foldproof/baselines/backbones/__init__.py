"""Backbones: the pretrained image networks that baselines build on, and their features."""
