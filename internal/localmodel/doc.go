// Package localmodel finds the model servers that the user already runs, and
// installs and runs llama.cpp's llama-server for users who have none.
package localmodel
