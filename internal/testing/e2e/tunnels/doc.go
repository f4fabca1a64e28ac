// Package tunnels drives the built kcm and real clients through a real sshd and the
// real session-manager-plugin, from a network in which the API server has no address.
package tunnels
