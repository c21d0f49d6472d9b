__version__ = "0.3.0.dev0"
FORMAT_VERSION = 1  # of run logs
