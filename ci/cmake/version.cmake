# Run at each build. Writes the version with its commit, such as 0.2.0+g1a2b3c4, into OUTPUT's
# version.txt and version.inc. They are touched only when it has changed.

# `git archive` fills this in.
set(commit "$Format:%h$")
if(EXISTS ${SOURCE}/.git)
  execute_process(COMMAND git -C ${SOURCE} describe --always --exclude=* --dirty=.dirty
    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(commit MATCHES "^[0-9a-f]+")
  string(APPEND VERSION +g${commit})
endif()
file(CONFIGURE OUTPUT ${OUTPUT}/version.txt CONTENT "${VERSION}\n")
file(CONFIGURE OUTPUT ${OUTPUT}/version.inc CONTENT "\"${VERSION}\"\n")
