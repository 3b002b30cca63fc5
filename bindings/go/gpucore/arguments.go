package gpucore

// #include "bridge.h"
import "C"

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync"
	"unsafe"
)

// A deviceSlice is a *Slice of any type. Reading its region in place takes a fraction of locate's time.
type deviceSlice interface{ inPlace() *region }

// packArgs converts a kernel's arguments into packed, which is zeroed and as long. The caller recycles the
// payload, and keeps args alive until the core has read the result.
//
// The driver evicts this code from the cache between launches, so the usual cases stay together here.
func packArgs(packed []C.gpucore_go_arg, args []any) (extra *payload, err error) {
	for i, arg := range borrow(args) {
		to := &packed[i]
		switch arg := arg.(type) {
		case int:
			to.kind, to.value = C.GPUCORE_ARG_INT, C.uint64_t(arg)
			continue
		case int32:
			packNumber(to, C.GPUCORE_KIND_INT, 4, uint64(uint32(arg)))
			continue
		case uint32:
			packNumber(to, C.GPUCORE_KIND_UINT, 4, uint64(arg))
			continue
		case uint64:
			packNumber(to, C.GPUCORE_KIND_UINT, 8, arg)
			continue
		case float32:
			packNumber(to, C.GPUCORE_KIND_FLOAT, 4, uint64(math.Float32bits(arg)))
			continue
		case float64:
			packNumber(to, C.GPUCORE_KIND_FLOAT, 8, math.Float64bits(arg))
			continue
		case deviceSlice:
			if r := arg.inPlace(); r != nil && r.buffer != nil {
				to.kind, to.element = C.GPUCORE_ARG_BUFFER, r.element
				to.value, to.offset = r.buffer.id.id, C.uint64_t(r.offset)
				continue
			}
		}
		if extra, err = packArg(to, extra, arg); err != nil {
			extra.recycle()
			return nil, atArgument(i, err)
		}
	}
	return extra, nil
}

// borrow hides args from escape analysis. That assumes the worst of a call through an interface, and would
// have every caller of Launch box its numbers on the heap. The arguments may therefore be on the caller's
// stack: nothing that borrows them may store one, or a pointer into one, on the heap.
//
//go:nosplit
func borrow(args []any) []any {
	address := uintptr(unsafe.Pointer(unsafe.SliceData(args)))
	return unsafe.Slice(*(**any)(unsafe.Pointer(&address)), len(args))
}

func atArgument(index int, err error) error {
	var known *Error
	if errors.As(err, &known) {
		known.Message = fmt.Sprintf("argument %d: %s", index+1, known.Message)
	}
	return err
}

func packNumber(packed *C.gpucore_go_arg, kind C.uint16_t, size C.uint32_t, bits uint64) {
	packed.kind, packed.element, packed.value = C.GPUCORE_ARG_VALUE, C.gpucore_type{kind: kind, size: size}, C.uint64_t(bits)
}

// packArg converts an argument of any type.
func packArg(packed *C.gpucore_go_arg, extra *payload, arg any) (*payload, error) {
	if address, ok := arg.(Address); ok || arg == nil {
		packed.kind, packed.value = C.GPUCORE_ARG_ADDRESS, C.uint64_t(address)
		return extra, nil
	}
	switch r, isMemory, err := regionOf(arg); {
	case err != nil:
		return extra, err
	case isMemory:
		var array C.gpucore_array
		r.describe(&array)
		packed.kind, array.host = C.GPUCORE_ARG_ARRAY, unsafe.Pointer(r.host)
		return extra.add(packed, unsafe.Slice((*byte)(unsafe.Pointer(&array)), unsafe.Sizeof(array))), nil
	}
	return packByReflection(packed, extra, arg)
}

func packByReflection(packed *C.gpucore_go_arg, extra *payload, arg any) (*payload, error) {
	value := reflect.ValueOf(arg)
	switch value.Kind() {
	case reflect.Int:
		packed.kind, packed.value = C.GPUCORE_ARG_INT, C.uint64_t(value.Int())
		return extra, nil
	case reflect.Uint:
		packed.kind, packed.value = C.GPUCORE_ARG_UINT, C.uint64_t(value.Uint())
		return extra, nil
	}
	element, err := elementOf(value.Type())
	if err != nil {
		return extra, err
	}
	// An interface holds a value without pointers by its address, which reflect gives only for a copy.
	bytes := unsafe.Slice((*[2]*byte)(unsafe.Pointer(&arg))[1], element.size)
	packed.kind, packed.element = C.GPUCORE_ARG_VALUE, element
	if inline := (*[8]byte)(unsafe.Pointer(&packed.value)); len(bytes) <= len(inline) {
		copy(inline[:], bytes)
		return extra, nil
	}
	return extra.add(packed, bytes), nil
}

// A payload holds the arguments that are too large for a gpucore_go_arg. It is nil while there are none.
type payload struct{ words []uint64 }

var payloads = sync.Pool{New: func() any { return &payload{make([]uint64, 0, 512)} }}

// add appends an argument's bytes, and notes in packed where they are.
func (p *payload) add(packed *C.gpucore_go_arg, bytes []byte) *payload {
	if p == nil {
		p = payloads.Get().(*payload)
	}
	start, count := len(p.words), (len(bytes)+7)/8
	p.words = slices.Grow(p.words, count)[:start+count]
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&p.words[start])), len(bytes)), bytes)
	packed.value = C.uint64_t(8 * start)
	return p
}

func (p *payload) data() *C.uint8_t {
	if p == nil {
		return nil
	}
	return (*C.uint8_t)(unsafe.Pointer(&p.words[0]))
}

func (p *payload) recycle() {
	if p != nil {
		p.words = p.words[:0]
		payloads.Put(p)
	}
}
