import ipaddress

__all__ = ["ipaddress"]
