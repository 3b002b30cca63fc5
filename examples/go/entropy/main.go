// Entropy counts the bytes of a file on the device, and prints their entropy.
//
//	entropy FILE
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"example.com/gpucore/bindings/go/gpucore"
	"example.com/gpucore/examples"
)

// The file goes through in pieces, so it may be larger than either memory.
const pieceBytes = 256 << 20

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: entropy FILE")
		os.Exit(2)
	}
	file, err := os.Open(os.Args[1])
	if err == nil {
		err = report(os.Stdout, file, make([]byte, pieceBytes))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "entropy:", err)
		os.Exit(1)
	}
}

func report(out io.Writer, file io.Reader, piece []byte) error {
	gpu, err := gpucore.Open(gpucore.DefaultDevice)
	if err != nil {
		return err
	}
	defer gpu.Close()
	device, err := gpucore.DefaultDevice.Info()
	if err != nil {
		return err
	}
	stream, err := gpu.DefaultStream()
	if err != nil {
		return err
	}
	defer stream.Close()
	module, err := gpu.Compile(examples.ByteHistogram, &gpucore.CompileOptions{Name: "byte_histogram.cu"})
	if err != nil {
		return err
	}
	defer module.Close()
	kernel, err := module.Kernel("byte_histogram")
	if err != nil {
		return err
	}
	defer kernel.Close()
	deviceCounts, err := gpucore.Zeros[uint64](stream, 256)
	if err != nil {
		return err
	}
	defer deviceCounts.Close()

	config := gpucore.LaunchConfig{Grid: gpucore.Dim{X: 8 * device.SMCount}, Block: gpucore.Dim{X: 256}}
	size, busy := 0, time.Duration(0)
	for length := len(piece); length == len(piece); size += length {
		if length, err = io.ReadFull(file, piece); err != nil && err != io.EOF && err != io.ErrUnexpectedEOF {
			return err
		}
		start := time.Now()
		data, err := gpucore.Upload(stream, piece[:length])
		if err != nil {
			return err
		}
		if err := errors.Join(
			stream.Launch(kernel, config, deviceCounts, data, length),
			data.Close(), // Safe at once: the memory outlives the launch.
			stream.Synchronize(context.Background()),
		); err != nil {
			return err
		}
		busy += time.Since(start)
	}
	counts := make([]uint64, 256)
	if err := gpucore.Download(stream, counts, deviceCounts); err != nil {
		return err
	}

	fmt.Fprintf(out, "device:  %s\n", device.Name)
	fmt.Fprintf(out, "size:    %d bytes\n", size)
	fmt.Fprintf(out, "entropy: %.4f bits per byte\n", entropy(counts, size))
	fmt.Fprintf(out, "rate:    %.3f GB/s\n", float64(size)/busy.Seconds()/1e9)
	return nil
}

func entropy(counts []uint64, size int) float64 {
	bits := 0.0
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(size)
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
