"""The Python end of libs/site."""
