// Package aws holds the tests that drive the built kcm against the AWS stand-in,
// moto, the AWS CLI and a real control plane.
package aws
