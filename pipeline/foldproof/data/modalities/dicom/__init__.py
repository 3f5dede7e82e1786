"""DICOM files, as single images or as the volumes that their series make."""
