"""Older code imports it only to reach the matchers, which salt.loader has."""
