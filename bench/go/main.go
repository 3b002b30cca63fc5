// Bench measures launches and copies from Go beside the bare driver, and prints one JSON row for each. See
// bench/README.md.
package main

import (
	"context"
	"encoding/json"
	"log"
	"maps"
	"os"
	"slices"
	"time"

	"example.com/gpucore/bindings/go/gpucore"
)

// small makes the run a test of the benchmark itself, whose figures mean nothing.
var small = os.Getenv("GPUCORE_BENCH_SMALL") == "1"

type bench struct {
	gpu    *gpucore.Context
	stream *gpucore.Stream
	driver *driver // Nil on the CPU device.
}

func main() {
	b := bench{gpu: must(gpucore.Open(gpucore.DefaultDevice))}
	b.stream = must(b.gpu.NewStream(nil))
	b.withDevice(func() {
		if !must(b.gpu.Info()).Device.IsCPU {
			b.driver = openDriver(b.stream)
		}
	})
	b.launches()
	b.transfers()
}

// withDevice is for the bare driver alone. gpucore is measured as programs use it, on an unlocked goroutine
// with no current device.
func (b *bench) withDevice(f func()) {
	check(gpucore.RunOnDevice(gpucore.DefaultDevice, func() error { f(); return nil }))
}

func (b *bench) synchronize() { check(b.stream.Synchronize(context.Background())) }

type row struct {
	Work    string             `json:"work"`
	Unit    string             `json:"unit"`
	Figures map[string]float64 `json:"figures"`
	Result  string             `json:"result"`
	Target  string             `json:"target"`
	Met     *bool              `json:"met"`
}

func (r *row) judge(result string, met bool) { r.Result, r.Met = result, &met }

func (r *row) print() { check(json.NewEncoder(os.Stdout).Encode(r)) }

func seconds(body func()) float64 {
	start := time.Now()
	body()
	return time.Since(start).Seconds()
}

// interleave runs rounds in which all contenders take a turn, and returns the medians of their results: for
// each position in a result, a figure by contender. A first round warms up, and each starts with another
// contender.
func interleave(contenders map[string]func() []float64, repeats int) []map[string]float64 {
	names := slices.Sorted(maps.Keys(contenders))
	results := map[string][][]float64{}
	for round := range repeats + 1 {
		for i := range names {
			name := names[(round+i)%len(names)]
			if result := contenders[name](); round > 0 {
				results[name] = append(results[name], result)
			}
		}
	}
	medians := make([]map[string]float64, len(results[names[0]][0]))
	for position := range medians {
		medians[position] = map[string]float64{}
		for name, rounds := range results {
			samples := make([]float64, len(rounds))
			for i, result := range rounds {
				samples[i] = result[position]
			}
			slices.Sort(samples)
			medians[position][name] = samples[len(samples)/2]
		}
	}
	return medians
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
