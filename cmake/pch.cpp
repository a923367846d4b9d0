// CMake needs one source file to hang the precompiled header on.
