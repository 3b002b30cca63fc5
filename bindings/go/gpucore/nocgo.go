//go:build !cgo

package gpucore

// The compiler quotes the string in its error.
var _ int = "gpucore needs cgo: install g++, and build with CGO_ENABLED=1"
