package gpucore

// #include "bridge.h"
import "C"

import (
	"strings"
	"unsafe"
)

// cMemory holds what one call needs in C's memory: strings, and structs that point to other things.
type cMemory struct {
	blocks []unsafe.Pointer
	err    error // Why a string could not be converted.
}

func (m *cMemory) free() {
	for _, block := range m.blocks {
		C.free(block)
	}
}

// cSlice allocates n zeroed elements.
func cSlice[T any](m *cMemory, n int) []T {
	if n == 0 {
		return nil
	}
	size := n * int(unsafe.Sizeof(*new(T)))
	block := C.malloc(C.size_t(size))
	m.blocks = append(m.blocks, block)
	clear(unsafe.Slice((*byte)(block), size))
	return unsafe.Slice((*T)(block), n)
}

// text copies a string whose size C is told, and which may therefore hold NULs.
func (m *cMemory) text(s string) *C.char {
	copied := C.CString(s)
	m.blocks = append(m.blocks, unsafe.Pointer(copied))
	return copied
}

// string copies a string that C reads up to the first NUL.
func (m *cMemory) string(s string) *C.char {
	if m.err == nil && strings.ContainsRune(s, 0) {
		m.err = refuse("%q holds a NUL byte", s)
	}
	return m.text(s)
}

// optional gives null, which means the default, for an empty string.
func (m *cMemory) optional(s string) *C.char {
	if s == "" {
		return nil
	}
	return m.string(s)
}

func (m *cMemory) strings(list []string) (**C.char, C.uint64_t) {
	copied := cSlice[*C.char](m, len(list))
	for i, s := range list {
		copied[i] = m.string(s)
	}
	return unsafe.SliceData(copied), C.uint64_t(len(list))
}

// withString makes a C call that takes one string. The rest is as for check.
func withString(s string, call func(*C.char) *C.gpucore_error, used ...any) error {
	var m cMemory
	defer m.free()
	copied := m.string(s)
	if m.err != nil {
		return m.err
	}
	return check(call(copied), used...)
}
