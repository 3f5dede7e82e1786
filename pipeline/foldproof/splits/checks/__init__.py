"""Checks of a manifest and a split. They share no logic with the protocols that draw splits."""
