// Package keyboard reads what the user types at a prompt. It reads only while a
// prompt is open, so programs that Halley runs, such as sudo, get their input.
package keyboard
