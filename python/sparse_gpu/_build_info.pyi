# The build writes this module.
VERSION: str
COMMIT: str
