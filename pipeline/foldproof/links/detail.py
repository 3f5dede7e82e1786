"""Filter a grey image down to its fine detail, which is what two aligned images are compared by."""

import cv2
import numpy as np

# The scale of fine detail, in pixels of the thumbnail.
FINE_SIGMA = 0.8
CONTRAST_WINDOW = (9, 9)
_MIN_CORNER_STRENGTH = 0.1


def extract_detail(image: np.ndarray, sigma: float = FINE_SIGMA, noise: float = 1) -> np.ndarray:
    """Return an image's difference of Gaussians, with even contrast."""
    band = cv2.GaussianBlur(image, (0, 0), sigma) - cv2.GaussianBlur(image, (0, 0), 2 * sigma)
    return divide_by_local_contrast(band, noise)


def divide_by_local_contrast(band: np.ndarray, noise: float) -> np.ndarray:
    """Make faint texture count as much as a strong edge, so that a shared border cannot decide."""
    return band / np.sqrt(cv2.blur(band * band, CONTRAST_WINDOW) + noise**2)


def find_shared_corners(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Mark the places where the detail that both images share has more than one direction."""
    shared = np.where(first * second > 0, (first + second) / 2, 0).astype(np.float32)
    strength = cv2.cornerMinEigenVal(shared, 5)
    is_local_maximum = strength == cv2.dilate(strength, np.ones((7, 7)))
    return (strength > _MIN_CORNER_STRENGTH) & is_local_maximum
