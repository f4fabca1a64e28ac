package process

// InBackground is false, because a console has no background.
func InBackground() bool { return false }
