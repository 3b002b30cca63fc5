// Saxpy is the smallest useful program: it compiles a kernel, and runs it on a Go slice.
package main

import (
	"fmt"
	"log"

	"example.com/gpucore/bindings/go/gpucore"
)

const source = `
__global__ void saxpy(float* y, const float* x, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}`

func main() {
	gpu := try(gpucore.Open(gpucore.DefaultDevice))
	stream := try(gpu.NewStream(nil))
	saxpy := try(try(gpu.Compile(source, nil)).Kernel("saxpy"))

	values := []float32{1, 2, 3, 4}
	n := len(values)
	x := try(gpucore.Upload(stream, values))
	y := try(gpucore.Zeros[float32](stream, n))
	check(stream.Launch(saxpy, gpucore.ForElements(n, 256), y, x, 2.0, n))
	check(gpucore.Download(stream, values, y))
	fmt.Println(values) // [2 4 6 8]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func try[T any](value T, err error) T {
	check(err)
	return value
}
