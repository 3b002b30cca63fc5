package main

import (
	"fmt"
	"slices"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

const saxpySource = `
__global__ void saxpy(float* y, const float* x, float a, int n) {
  int i = threadIdx.x;
  if (i < n) y[i] += a * x[i];
}`

func (b *bench) launches() {
	// A burst fits in the driver's queue, so its time is the host's alone.
	burst, repeats := 500, 101
	if small {
		burst, repeats = 50, 3
	}
	saxpy := must(must(b.gpu.Compile(saxpySource, nil)).Kernel("saxpy"))
	x := must(gpucore.Upload(b.stream, slices.Repeat([]float32{1}, 256)))
	y := must(gpucore.Zeros[float32](b.stream, x.Len()))
	n, a := x.Len(), float64(x.Len())/128 // Not constants, which Go would box for free.
	launches := 0
	launch := func() {
		check(b.stream.Launch(saxpy, gpucore.ForElements(n, 256), y, x, a, n))
		launches++
	}
	microseconds := func(body func()) []float64 {
		defer b.synchronize()
		return []float64{1e6 * seconds(body) / float64(burst)}
	}

	contenders := map[string]func() []float64{"gpucore": func() []float64 {
		return microseconds(func() {
			for range burst {
				launch()
			}
		})
	}}
	if b.driver != nil {
		rawY, rawX := must(y.Native()), must(x.Native())
		contenders["driver"] = func() (result []float64) {
			b.withDevice(func() {
				result = microseconds(func() { b.driver.launchSaxpy(rawY, rawX, float32(a), n, burst) })
			})
			launches += burst
			return result
		}
	}
	figures := interleave(contenders, repeats)[0]
	allocations := testing.AllocsPerRun(burst, launch)

	sums := make([]float32, n)
	check(gpucore.Download(b.stream, sums, y))
	if want := float32(a) * float32(launches); slices.Min(sums) != want || slices.Max(sums) != want {
		check(fmt.Errorf("%d launches gave the sums %v", launches, sums))
	}

	time := row{Work: "checked launch, 4 arguments, Go", Unit: "µs", Figures: figures, Target: "≤ 1.15×"}
	if b.driver != nil {
		ratio := figures["gpucore"] / figures["driver"]
		time.judge(fmt.Sprintf("%.2f× a C loop on the driver", ratio), ratio <= 1.15)
	}
	time.print()
	heap := row{Work: "heap allocations of that launch", Unit: "each", Target: "none"}
	heap.Figures = map[string]float64{"gpucore": allocations}
	heap.judge(fmt.Sprint(allocations), allocations == 0)
	heap.print()
}
