package gpucore

// #include "bridge.h"
import "C"

import (
	"math"
	"reflect"
	"sync"
)

// Float16 holds the bits of an IEEE 754 half-precision number, CUDA's __half.
type Float16 uint16

// BFloat16 holds the bits of a bfloat16 number, CUDA's __nv_bfloat16.
type BFloat16 uint16

// elementTypes maps each reflect.Type that has been accepted to its C.gpucore_type.
var elementTypes sync.Map

func elementFor[T any]() (C.gpucore_type, error) { return elementOf(reflect.TypeFor[T]()) }

// elementOf describes a type to the core, or says why a device cannot hold it.
func elementOf(t reflect.Type) (C.gpucore_type, error) {
	if known, ok := elementTypes.Load(t); ok {
		return known.(C.gpucore_type), nil
	}
	if !isPointerFree(t) {
		return C.gpucore_type{}, refuse("%v holds pointers, which mean nothing on a device: use numbers, "+
			"bools, and structs and arrays of those", t)
	}
	if t.Size() == 0 || t.Size() > math.MaxUint32 {
		return C.gpucore_type{}, refuse("%v takes %d bytes, and an element takes at least 1 and under 4 GiB",
			t, t.Size())
	}
	element := C.gpucore_type{kind: kindOf(t), size: C.uint32_t(t.Size())}
	if element.kind == C.GPUCORE_KIND_STRUCT {
		element.alignment = C.uint16_t(t.Align())
	}
	elementTypes.Store(t, element)
	return element, nil
}

func isPointerFree(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isPointerFree(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if !isPointerFree(t.Field(i).Type) {
				return false
			}
		}
		return true
	}
	return kindOf(t) != C.GPUCORE_KIND_STRUCT
}

func kindOf(t reflect.Type) C.uint16_t {
	switch t {
	case reflect.TypeFor[Float16]():
		return C.GPUCORE_KIND_FLOAT
	case reflect.TypeFor[BFloat16]():
		return C.GPUCORE_KIND_BFLOAT
	}
	switch t.Kind() {
	case reflect.Bool:
		return C.GPUCORE_KIND_BOOL
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return C.GPUCORE_KIND_INT
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		return C.GPUCORE_KIND_UINT
	case reflect.Float32, reflect.Float64:
		return C.GPUCORE_KIND_FLOAT
	case reflect.Complex64, reflect.Complex128:
		return C.GPUCORE_KIND_COMPLEX
	}
	return C.GPUCORE_KIND_STRUCT
}

// sizeFor returns T's description, and the bytes that n of them take.
func sizeFor[T any](n int) (C.gpucore_type, C.uint64_t, error) {
	element, err := elementFor[T]()
	switch {
	case err != nil:
		return element, 0, err
	case n < 0:
		return element, 0, refuse("the length %d is negative", n)
	case n > math.MaxInt/int(element.size):
		return element, 0, refuse("the size of %d elements of %d bytes overflows", n, element.size)
	}
	return element, C.uint64_t(n) * C.uint64_t(element.size), nil
}
