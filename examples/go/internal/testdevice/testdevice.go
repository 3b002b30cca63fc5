// Package testdevice picks the device for the examples' tests. Importing it makes the CPU device the default
// where GPUCORE_DEVICE is not set and there is no GPU, and provides three CPU devices.
package testdevice

import (
	"os"

	"example.com/gpucore/bindings/go/gpucore"
)

func init() {
	os.Setenv("GPUCORE_CPU_DEVICES", "3")
	if count, _ := gpucore.DeviceCount(); count == 0 && os.Getenv("GPUCORE_DEVICE") == "" {
		os.Setenv("GPUCORE_DEVICE", "cpu")
	}
}
