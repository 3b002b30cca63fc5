package gpucore

// #include "bridge.h"
import "C"

import "unsafe"

// Address is a raw pointer, to device or host memory. A kernel takes one for any pointer parameter, and its
// memory is then neither checked nor kept alive; see [KeepAlive].
type Address uint64

// AddressOf returns the address of a Go slice's first element. It lasts only while the memory is pinned or
// registered.
func AddressOf[T any](values []T) Address {
	return Address(uintptr(unsafe.Pointer(unsafe.SliceData(values))))
}

// PointerKind says what kind of memory an address is in.
type PointerKind int

// The kinds of memory.
const (
	PointerOrdinary   PointerKind = C.GPUCORE_POINTER_ORDINARY // Or not memory at all.
	PointerDevice     PointerKind = C.GPUCORE_POINTER_DEVICE
	PointerPinned     PointerKind = C.GPUCORE_POINTER_PINNED // By AllocatePinned, or by another library.
	PointerRegistered PointerKind = C.GPUCORE_POINTER_REGISTERED
	PointerManaged    PointerKind = C.GPUCORE_POINTER_MANAGED
)

// String names the kind: "device", "pinned" and so on.
func (k PointerKind) String() string {
	return nameOf("kind", int(k), "ordinary", "device", "pinned", "registered", "managed")
}

// PointerInfo describes the memory at an address.
type PointerInfo struct {
	Kind   PointerKind
	Device Device      // NoDevice for ordinary memory.
	Flags  MemoryFlags // Of pinned and registered memory.
}

// Info describes the memory at the address, whichever library it came from.
func (a Address) Info() (PointerInfo, error) {
	info := C.gpucore_pointer_info{struct_size: C.sizeof_gpucore_pointer_info}
	err := check(C.gpucore_pointer_get_info(C.uint64_t(a), &info))
	return PointerInfo{Kind: PointerKind(info.kind), Device: Device(info.device), Flags: MemoryFlags(info.flags)}, err
}
