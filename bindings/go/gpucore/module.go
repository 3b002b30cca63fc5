package gpucore

// #include "bridge.h"
import "C"

import "unsafe"

// Module is a program loaded on a device. The driver may wait for running kernels while it loads one.
type Module struct{ handle[C.gpucore_module] }

func (m *Module) raw() C.gpucore_module { return handleOf(m).get() }

// Compile compiles CUDA C++ for the context's device, or finds it in the cache, and loads it.
func (c *Context) Compile(source string, options *CompileOptions) (*Module, error) {
	var raw C.gpucore_module
	err := options.compileSource(source, func(source *C.char, o *C.gpucore_compile_options) *C.gpucore_error {
		return C.gpucore_module_compile(c.raw(), source, o, &raw)
	}, c)
	return created[Module](&raw, err)
}

// CompileFile is [Context.Compile] for a file, whose folder is also searched for headers.
func (c *Context) CompileFile(path string, options *CompileOptions) (*Module, error) {
	var raw C.gpucore_module
	err := options.compileFile(path, func(path *C.char, o *C.gpucore_compile_options) *C.gpucore_error {
		return C.gpucore_module_compile_file(c.raw(), path, o, &raw)
	}, c)
	return created[Module](&raw, err)
}

// Load loads a saved [Program], PTX, a cubin or a fatbin, such as one from go:embed. It needs no NVRTC.
//
// The last three tell only their parameters' sizes. Their kernels take numbers of explicit width, such as
// int32 and float32, and convert none.
func (c *Context) Load(image []byte) (*Module, error) {
	r, err := hostSlice[byte](image).locate()
	if err != nil {
		return nil, err
	}
	var raw C.gpucore_module
	return created[Module](&raw, check(C.gpucore_module_load(c.raw(), unsafe.Pointer(&r.host[0]), r.size(), &raw), c))
}

// LoadFile is [Context.Load] for a file.
func (c *Context) LoadFile(path string) (*Module, error) {
	var raw C.gpucore_module
	return created[Module](&raw, withString(path, func(path *C.char) *C.gpucore_error {
		return C.gpucore_module_load_file(c.raw(), path, &raw)
	}, c))
}

// Close lets go of the module. Its kernels and variables stay usable.
func (m *Module) Close() error { return handleOf(m).close() }

// Program returns the module's program, to list its kernels, read its log or save it.
func (m *Module) Program() (*Program, error) {
	var raw C.gpucore_program
	return created[Program](&raw, check(C.gpucore_module_get_program(m.raw(), &raw), m))
}

// Kernel finds a kernel by its name in the source: "saxpy", "geometry::rotate", "scale<float, 4>".
func (m *Module) Kernel(name string) (*Kernel, error) {
	var raw C.gpucore_kernel
	return created[Kernel](&raw, withString(name, func(name *C.char) *C.gpucore_error {
		return C.gpucore_module_get_kernel(m.raw(), name, &raw)
	}, m))
}

// Variable returns a slice over one of a module's __device__ or __constant__ variables.
func Variable[T any](module *Module, name string) (*Slice[T], error) {
	var raw C.gpucore_buffer
	memory, err := created[buffer](&raw, withString(name, func(name *C.char) *C.gpucore_error {
		return C.gpucore_module_get_variable(module.raw(), name, &raw)
	}, module))
	if err != nil {
		return nil, err
	}
	info, err := memory.info()
	if err != nil {
		return nil, err
	}
	bytes := region{buffer: memory, element: C.gpucore_type{kind: C.GPUCORE_KIND_UINT, size: 1}, length: int(info.size)}
	typed, err := Reinterpret[T](&Slice[byte]{bytes})
	if err != nil {
		_ = memory.close() // The mismatch is the error that matters.
	}
	return typed, err
}
