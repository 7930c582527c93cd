# Writes the version and commit of SOURCE to the Python module OUTPUT.
execute_process(COMMAND git -C ${SOURCE} describe --always --dirty
  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "VERSION = \"${VERSION}\"\nCOMMIT = \"${commit}\"\n")
