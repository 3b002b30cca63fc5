package gpucore

// #include "bridge.h"
import "C"

import (
	"errors"
	"runtime"
)

// RunOnDevice calls f on a locked OS thread whose current CUDA device is device, and returns f's error. The
// thread gets its earlier device back, even if f panics. It blocks; write "go RunOnDevice(...)" not to.
//
// It is for code that calls other CUDA libraries. This package never depends on the thread's device.
func RunOnDevice(device Device, f func() error) (err error) {
	if f == nil {
		return refuse("the function to run is nil")
	}
	if err := checkVersion(); err != nil {
		return err
	}
	runtime.LockOSThread()
	if err := check(C.gpucore_thread_push_device(C.gpucore_device(device))); err != nil {
		runtime.UnlockOSThread()
		return err
	}
	defer func() {
		if popErr := check(C.gpucore_thread_pop_device()); popErr != nil {
			// The thread stays locked, so no other goroutine inherits its device.
			err = errors.Join(err, popErr)
			return
		}
		runtime.UnlockOSThread()
	}()
	return f()
}

// CurrentDevice returns the OS thread's current CUDA device, or [NoDevice]. The answer holds only within
// [RunOnDevice] or under [runtime.LockOSThread].
func CurrentDevice() (Device, error) {
	device := C.gpucore_device(NoDevice)
	err := check(C.gpucore_thread_get_device(&device))
	return Device(device), err
}

// SetCurrentDevice sets the OS thread's current CUDA device, which may be [NoDevice]. Call it only within
// [RunOnDevice] or under [runtime.LockOSThread], as any other goroutine may change threads at any moment.
func SetCurrentDevice(device Device) error {
	return check(C.gpucore_thread_set_device(C.gpucore_device(device)))
}

// OpenCurrent opens the device that [CurrentDevice] returns, or the default one if that is none.
func OpenCurrent() (*Context, error) {
	device, err := CurrentDevice()
	if err != nil {
		return nil, err
	}
	if device == NoDevice {
		device = DefaultDevice
	}
	return Open(device)
}
