// Client is a program as it was written for version 1.0. Every later 1.x must run it unchanged.
//
//	client FOLDER
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"example.com/gpucore/bindings/go/gpucore"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func runSaxpy(gpu *gpucore.Context, module *gpucore.Module) {
	const n = 1000
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(i)
	}
	stream := must(gpu.NewStream(nil))
	saxpy := must(module.Kernel("saxpy"))
	x := must(gpucore.Upload(stream, values))
	y := must(gpucore.Zeros[float32](stream, n))

	config := gpucore.ForElements(n, 256)
	launch := func() error { return stream.Launch(saxpy, config, y, x, 2.0, n) }
	check(launch())
	if err := stream.Launch(saxpy, config, y, x, 2.0, 2.5); !errors.Is(err, gpucore.ErrArgument) {
		log.Fatalf("2.5 for an int gave %v", err)
	}
	check(stream.Replay(must(stream.Capture(launch))))

	pinned := must(gpucore.AllocatePinned[float32](gpu, n, gpucore.Portable))
	check(gpucore.CopyAsync(stream, pinned, y))
	check(stream.Synchronize(context.Background()))
	result := make([]float32, n)
	check(gpucore.Download(stream, result, y))
	for i, value := range values {
		if result[i] != 4*value || pinned.Data()[i] != 4*value {
			log.Fatalf("element %d is %v and %v", i, result[i], pinned.Data()[i])
		}
	}
	check(errors.Join(pinned.Close(), x.Close(), y.Close(), saxpy.Close(), module.Close(), stream.Close()))
}

func main() {
	folder := os.Args[1]
	gpu := must(gpucore.Open(gpucore.DefaultDevice))
	runSaxpy(gpu, must(gpu.CompileFile(filepath.Join(folder, "saxpy.cu"), nil)))
	runSaxpy(gpu, must(gpu.LoadFile(filepath.Join(folder, "saxpy.module"))))
	check(gpu.Close())
	fmt.Println("ok")
}
