// Package examples gives the Go programs the kernel that they share with those in C and Python.
package examples

import _ "embed"

// ByteHistogram is the source of the kernel byte_histogram.
//
//go:embed byte_histogram.cu
var ByteHistogram string
