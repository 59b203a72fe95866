"""Runs a site's own Python for Brine. It needs only the standard library of Python 3.6 or later."""

from brine_site.serve import main

main()
