"""The release of Salt whose behaviour Brine follows."""

__version__ = "3006.0"
__version_info__ = (3006, 0)
