package gpucore

// #include "bridge.h"
import "C"

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// A handle owns one of the C API's handles. The id never changes and the core refuses a released one, so
// calls race with close safely and take no lock.
type handle[H any] struct {
	id      H
	release func(H) *C.gpucore_error
	cleanup runtime.Cleanup
	closed  atomic.Bool
	holds   atomic.Int32 // One until close, and one for each user of memory that goes with the id.
}

// An object is a type that is nothing but a handle.
type object[H any] interface{ ~struct{ handle[H] } }

// own wraps id in a new T, which the garbage collector closes if nobody else does.
func own[T object[H], H any](id H, release func(H) *C.gpucore_error) *T {
	owner := new(T)
	h := handleOf(owner)
	h.id, h.release = id, release
	h.holds.Store(1)
	h.cleanup = runtime.AddCleanup(owner, func(id H) { C.gpucore_error_release(release(id)) }, id)
	return owner
}

// handleOf is &owner.handle, except that it gives nil for nil. All of a handle's methods accept nil.
func handleOf[T object[H], H any](owner *T) *handle[H] { return (*handle[H])(unsafe.Pointer(owner)) }

func (h *handle[H]) get() (id H) {
	if h != nil {
		id = h.id
	}
	return id
}

func (h *handle[H]) isOpen() bool { return h != nil && h.release != nil && !h.closed.Load() }

func (h *handle[H]) close() error {
	if !h.isOpen() || h.closed.Swap(true) {
		return nil
	}
	h.cleanup.Stop()
	return h.drop()
}

// disableCleanup leaves the release to close, once something that the garbage collector cannot see may
// refer to the object.
func (h *handle[H]) disableCleanup() {
	if h != nil {
		h.cleanup.Stop()
		runtime.KeepAlive(h)
	}
}

// hold puts off the release until drop, for a caller that touches memory which lives as long as the id. It
// reports false if the handle is closed.
func (h *handle[H]) hold() bool {
	for h.isOpen() {
		if holds := h.holds.Load(); holds > 0 && h.holds.CompareAndSwap(holds, holds+1) {
			return true
		}
	}
	return false
}

func (h *handle[H]) drop() error {
	if h.holds.Add(-1) > 0 {
		return nil
	}
	return check(h.release(h.id), h)
}

// native finishes a call that asked for the driver's own handle.
func (h *handle[H]) native(result *C.gpucore_error, native *C.uint64_t) (uintptr, error) {
	if err := check(result, h); err != nil {
		return 0, err
	}
	h.disableCleanup()
	return uintptr(*native), nil
}

// LiveHandle describes an object that is not closed yet.
type LiveHandle struct {
	ID   uint64
	Type string // "buffer", "stream" and so on.
	Size uint64 // The bytes of memory that it stands for, or 0.
}

// LiveHandles is the leak report: it lists the objects of the whole process that are not closed yet.
func LiveHandles() ([]LiveHandle, error) {
	var raw []C.gpucore_live_handle
	for {
		var count C.uint64_t
		if err := check(C.gpucore_handles_list(unsafe.SliceData(raw), C.uint64_t(len(raw)), &count)); err != nil {
			return nil, err
		}
		if int(count) <= len(raw) {
			raw = raw[:count]
			break
		}
		raw = make([]C.gpucore_live_handle, 2*count) // With room for what other goroutines add meanwhile.
	}
	live := make([]LiveHandle, len(raw))
	for i, h := range raw {
		live[i] = LiveHandle{ID: uint64(h.id), Type: C.GoString(h._type), Size: uint64(h.size)}
	}
	return live, nil
}
