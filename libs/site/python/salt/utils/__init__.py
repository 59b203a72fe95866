from salt import submodule_getter

__getattr__ = submodule_getter(__name__)
