# What is installed besides the code.
install(DIRECTORY ../examples DESTINATION share/passforge PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE)
install(DIRECTORY ../docs/ DESTINATION share/doc/passforge/docs)
install(FILES ../README.md ../LICENSE DESTINATION share/doc/passforge)
