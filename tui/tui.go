// Package tui draws kcm's picker and its sync progress view.
//
// Both draw inline on the terminal they are given and erase themselves. They
// use the terminal's own 16 colours, or none under NO_COLOR, and never wait for
// the terminal to answer a question. Control characters in names are shown as
// text.
package tui
