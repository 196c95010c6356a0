package runs

// isPrivate is true of any folder, since each user has a temporary folder of their own.
func isPrivate(string) bool { return true }
