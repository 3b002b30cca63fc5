package gpucore

// #include "bridge.h"
import "C"

import "strconv"

// Device names a GPU by its index in the driver's order, or a CPU device. While GPUCORE_DEVICE names a CPU
// device, plain indexes count those instead.
type Device int32

// The devices that are not an index.
const (
	DefaultDevice Device = C.GPUCORE_DEFAULT_DEVICE // The one that GPUCORE_DEVICE names, else index 0.
	NoDevice      Device = C.GPUCORE_NO_DEVICE
	CPUDevice     Device = C.GPUCORE_CPU_DEVICE // The first CPU device. Add 1 for the second.
)

// String spells an actual device as [FindDevice] reads it: "0", "cpu:1".
func (d Device) String() string {
	switch {
	case d == DefaultDevice:
		return "default"
	case d == NoDevice:
		return "none"
	case d >= CPUDevice:
		return "cpu:" + strconv.Itoa(int(d-CPUDevice))
	}
	return strconv.Itoa(int(d))
}

// DeviceCount returns how many devices there are. No driver and no GPU both count as 0, and [Open] says
// which it is.
func DeviceCount() (int, error) {
	if err := checkVersion(); err != nil {
		return 0, err
	}
	var count C.int32_t
	err := check(C.gpucore_device_count(&count))
	return int(count), err
}

// Devices lists the devices that [DeviceCount] counts.
func Devices() ([]Device, error) {
	count, err := DeviceCount()
	if err != nil {
		return nil, err
	}
	devices := make([]Device, count)
	for i := range devices {
		devices[i] = Device(i)
	}
	return devices, nil
}

// FindDevice finds a device by its index or UUID, or as "cpu" or "cpu:N".
func FindDevice(name string) (Device, error) {
	device := C.gpucore_device(NoDevice)
	err := withString(name, func(name *C.char) *C.gpucore_error { return C.gpucore_device_find(name, &device) })
	return Device(device), err
}

// DeviceInfo describes a device.
type DeviceInfo struct {
	Device        Device // Index wherever that finds it, else CPUDevice plus Index.
	Index         int
	IsCPU         bool
	Name          string
	UUID          string // As nvidia-smi writes it.
	Memory        uint64 // In bytes.
	SMCount       int
	Architecture  int // 90 for compute capability 9.0.
	DriverVersion int // 13000 for CUDA 13.0.
}

// Info describes the device without opening it.
func (d Device) Info() (DeviceInfo, error) {
	info := C.gpucore_device_info{struct_size: C.sizeof_gpucore_device_info}
	err := check(C.gpucore_device_get_info(C.gpucore_device(d), &info))
	return DeviceInfo{
		Device:        Device(info.device),
		Index:         int(info.index),
		IsCPU:         info.is_cpu != 0,
		Name:          C.GoString(&info.name[0]),
		UUID:          C.GoString(&info.uuid[0]),
		Memory:        uint64(info.memory),
		SMCount:       int(info.sm_count),
		Architecture:  int(info.architecture),
		DriverVersion: int(info.driver_version),
	}, err
}

// Attribute is any CU_DEVICE_ATTRIBUTE_* value. The CUDA runtime's cudaDevAttr* values are the same.
type Attribute int32

// FindAttribute finds a common attribute by its CUDA name in either case, without the prefix: "warp_size".
func FindAttribute(name string) (Attribute, error) {
	var attribute C.int32_t
	err := withString(name, func(name *C.char) *C.gpucore_error {
		return C.gpucore_device_find_attribute(name, &attribute)
	})
	return Attribute(attribute), err
}

// Attribute returns the value of one of the device's attributes.
func (d Device) Attribute(attribute Attribute) (int, error) {
	var value C.int32_t
	err := check(C.gpucore_device_get_attribute(C.gpucore_device(d), C.int32_t(attribute), &value))
	return int(value), err
}
