package gpucore

// #include "bridge.h"
import "C"

import (
	"reflect"
	"unsafe"
)

// UnknownStream stands for a consumer that orders itself, on a stream that it does not reveal.
const UnknownStream = ^uintptr(0)

// Share prepares device memory for another library. The CUstream consumer waits for all the work that has
// named the memory, which in turn outlives whatever the consumer has queued by the time it is closed.
// Once closed it is parked, and comes free after a later [Context.Synchronize] or [Pool.Trim], or by itself
// when much is parked.
func Share[T any](memory Memory[T], consumer uintptr) error {
	r, err := locateOnDevice(memory)
	if err != nil {
		return err
	}
	return check(C.gpucore_buffer_share(r.buffer.raw(), C.uint64_t(consumer)), r.buffer)
}

func locateOnDevice(memory locator) (region, error) {
	r, err := locate(memory)
	if err == nil && r.buffer == nil {
		err = refuse("only device memory can be shared, and this is host memory")
	}
	return r, err
}

// DLPackForm says which of DLPack's two structs a tensor is.
type DLPackForm uint32

// The forms of a DLPack tensor.
const (
	DLPackVersioned   DLPackForm = 0                            // A DLManagedTensorVersioned.
	DLPackUnversioned DLPackForm = C.GPUCORE_DLPACK_UNVERSIONED // A DLManagedTensor.
)

// ToDLPack exports device memory without a copy, shared with consumer as by [Share]. The tensor keeps the
// memory alive until its deleter runs. Negative strides, strides that are not whole elements and structs are
// refused, as is read-only memory in the unversioned form.
func ToDLPack[T any](memory Memory[T], consumer uintptr, form DLPackForm) (unsafe.Pointer, error) {
	r, err := locateOnDevice(memory)
	if err != nil {
		return nil, err
	}
	var array C.gpucore_array
	r.describe(&array)
	var tensor unsafe.Pointer
	err = check(C.gpucore_array_to_dlpack(&array, C.uint64_t(consumer), C.uint32_t(form), &tensor), r.buffer)
	return tensor, err
}

// FromDLPack imports a tensor in device memory without a copy, and runs its deleter once the array is closed
// and its queued work is done. Ordering after the producer is the caller's job.
//
// Whenever it returns an array, the tensor is the array's. That includes one error: if the elements are not
// of type T, the array comes back closed.
func FromDLPack[T any](gpu *Context, tensor unsafe.Pointer, form DLPackForm) (*Array[T], error) {
	element, err := elementFor[T]()
	if err != nil {
		return nil, err
	}
	var layout C.gpucore_array
	if err := check(C.gpucore_array_from_dlpack(gpu.raw(), tensor, C.uint32_t(form), &layout), gpu); err != nil {
		return nil, err
	}
	array := newArray[T](region{buffer: own[buffer](layout.buffer)}, &layout)
	if found := layout._type; found.kind != element.kind || found.size != element.size {
		_ = array.Close() // The mismatch is the error that matters.
		return array, refuse("the tensor's elements, of %d bytes each, are not of type %v", found.size,
			reflect.TypeFor[T]())
	}
	return array, nil
}
