// Package standin runs loopback servers that stand in for model vendors. They
// speak the real wire formats and refuse what the real services refuse, and
// they share no code with the adapters that they are there to check.
package standin
