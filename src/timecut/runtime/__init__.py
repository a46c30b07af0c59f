"""Starting and stopping what a flow needs around it."""
