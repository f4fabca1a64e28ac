// Package process holds what differs between systems in dealing with other
// processes.
//
// Linux answers through /proc, macOS through sysctl and Windows through its API. Other
// systems run ps. So does a Linux build with the tag "portable", which lets tests on
// Linux show that nothing depends on /proc.
package process
