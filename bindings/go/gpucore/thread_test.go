package gpucore_test

import (
	"errors"
	"runtime"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestRunOnDeviceRestoresTheThread(t *testing.T) {
	outer, inner := newRig(t).device.Device, gpucore.Device(1)
	if !newRig(t).device.IsCPU {
		inner = outer // A GPU's driver and the CPU device's do not share a current device.
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := must(gpucore.CurrentDevice())(t)
	failure := errors.New("no good")

	equal(t, gpucore.RunOnDevice(outer, func() error {
		equal(t, must(gpucore.CurrentDevice())(t), outer)
		func() {
			defer func() { equal[any](t, recover(), failure) }()
			gpucore.RunOnDevice(inner, func() error {
				equal(t, must(use(gpucore.OpenCurrent())(t).Info())(t).Device.Device, inner)
				panic(failure)
			})
		}()
		equal(t, must(gpucore.CurrentDevice())(t), outer)
		ok(t, gpucore.SetCurrentDevice(inner))
		equal(t, must(gpucore.CurrentDevice())(t), inner)
		return failure
	}), failure)
	equal(t, must(gpucore.CurrentDevice())(t), before)

	if gpucore.RunOnDevice(999, func() error { panic("ran on no device") }) == nil {
		t.Error("device 999 was accepted")
	}
	equal(t, must(gpucore.CurrentDevice())(t), before)
}

func TestCallsLeaveTheThreadsDeviceAlone(t *testing.T) {
	r := newRigOn(t, gpucore.CPUDevice)
	ok(t, gpucore.RunOnDevice(gpucore.CPUDevice+1, func() error {
		roundTrip(r, 1, 2, 3)
		refused(t, errorOf(gpucore.Empty[byte](r.stream, 1<<44)), gpucore.ErrOutOfMemory)
		equal(t, must(gpucore.CurrentDevice())(t), must(gpucore.FindDevice("cpu:1"))(t))
		return nil
	}))
}
