// Package process holds what differs between systems in dealing with other
// processes.
package process
