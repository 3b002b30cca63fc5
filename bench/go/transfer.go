package main

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"example.com/gpucore/bindings/go/gpucore"
)

func (b *bench) transfers() {
	sizes, repeats := []int{256 << 20, 1 << 30}, 7
	if small {
		sizes, repeats = []int{4 << 20}, 1
	}
	words := slices.Max(sizes) / 8
	ordinary, registered := make([]uint64, 3*words), make([]uint64, words)
	pinned := must(gpucore.AllocatePinned[uint64](b.gpu, words, 0))
	defer pinned.Close()
	for _, memory := range [][]uint64{ordinary, registered, pinned.Data()} {
		inParallel(memory, writePattern)
	}
	defer must(gpucore.Register(b.gpu, registered, 0)).Close()

	for _, size := range sizes {
		device := must(gpucore.Empty[uint64](b.stream, size/8))
		buffers := slices.Collect(slices.Chunk(ordinary, device.Len()))
		nextBuffer := func() []uint64 {
			buffers = append(buffers[1:], buffers[0])
			return buffers[0]
		}
		withGpucore := func(host []uint64) []float64 {
			return b.roundTrip(device, host,
				func() { check(gpucore.Copy(b.stream, device, gpucore.Host(host))); b.synchronize() },
				func() { check(gpucore.Download(b.stream, host, device)) })
		}
		contenders := map[string]func() []float64{
			"gpucore":    func() []float64 { return withGpucore(nextBuffer()) },
			"pinned":     func() []float64 { return withGpucore(pinned.Data()[:device.Len()]) },
			"registered": func() []float64 { return withGpucore(registered[:device.Len()]) },
		}
		if b.driver != nil {
			address := must(device.Native())
			contenders["driver"] = func() []float64 {
				host := nextBuffer()
				return b.roundTrip(device, host,
					func() { b.withDevice(func() { b.driver.upload(address, host) }) },
					func() { b.withDevice(func() { b.driver.download(host, address) }) })
			}
		}
		rates := interleave(contenders, repeats)
		reportTransfer(fmt.Sprintf("%d MiB up", size>>20), rates[0], 4)
		reportTransfer(fmt.Sprintf("%d MiB down", size>>20), rates[1], 3)
		check(device.Close())
	}
}

// roundTrip returns the rates up and down in GB/s. Each copy lands on zeros, so the pattern is back in host only
// if both were whole.
func (b *bench) roundTrip(device *gpucore.Slice[uint64], host []uint64, upload, download func()) []float64 {
	check(gpucore.Fill(b.stream, device, 0))
	b.synchronize()
	up := seconds(upload)
	inParallel(host, func(part []uint64) { clear(part) })
	down := seconds(download)
	inParallel(host, checkPattern)
	gigabytes := 8e-9 * float64(len(host))
	return []float64{gigabytes / up, gigabytes / down}
}

func reportTransfer(work string, rates map[string]float64, speedup float64) {
	ordinary := row{Work: "Go slice, " + work, Unit: "GB/s"}
	ordinary.Figures = map[string]float64{"gpucore": rates["gpucore"], "pinned": rates["pinned"]}
	ordinary.Target = fmt.Sprintf("≥ 65%% of pinned, ≥ %g× the driver", speedup)
	if driver, measured := rates["driver"]; measured {
		ordinary.Figures["driver"] = driver
		share, ratio := rates["gpucore"]/rates["pinned"], rates["gpucore"]/driver
		ordinary.judge(fmt.Sprintf("%.0f%% of pinned, %.1f× the driver", 100*share, ratio), share >= 0.65 && ratio >= speedup)
	}
	ordinary.print()

	registered := row{Work: "registered Go slice, " + work, Unit: "GB/s", Target: "≥ 95% of pinned"}
	registered.Figures = map[string]float64{"gpucore": rates["registered"], "pinned": rates["pinned"]}
	share := rates["registered"] / rates["pinned"]
	registered.judge(fmt.Sprintf("%.0f%% of pinned", 100*share), share >= 0.95)
	registered.print()
}

// partWords divides every size, so any buffer splits into the parts that the pattern was written in.
const partWords = 1 << 17

// writePattern gives each word a value that depends on its address, so a misplaced one shows.
func writePattern(part []uint64) {
	first := uint64(gpucore.AddressOf(part))
	for i := range part {
		part[i] = first + uint64(i)
	}
}

func checkPattern(part []uint64) {
	first := uint64(gpucore.AddressOf(part))
	for i, word := range part {
		if word != first+uint64(i) {
			check(errors.New("a transfer gave wrong data"))
		}
	}
}

func inParallel(memory []uint64, work func(part []uint64)) {
	parts := make(chan []uint64, len(memory)/partWords)
	for part := range slices.Chunk(memory, partWords) {
		parts <- part
	}
	close(parts)
	var group sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		group.Add(1)
		go func() {
			defer group.Done()
			for part := range parts {
				work(part)
			}
		}()
	}
	group.Wait()
}
