// Package sources shows the library's C++ and CUDA sources to the go command. It has no API: import
// example.com/gpucore/bindings/go/gpucore.
//
// The go command tracks only the files in a package's own folder and those that it embeds. Embedding the
// core here makes an edit to it rebuild the cgo package, and makes "go mod vendor" keep it. Nothing reads
// the files, so the linker leaves them out of programs.
package sources

import "embed"

//go:embed capi core kernels
var _ embed.FS
