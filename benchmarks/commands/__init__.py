"""Times each command and the app's pages, at a usual size and at ten times that."""
