package gpucore_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"unicode/utf16"

	"example.com/gpucore/bindings/go/gpucore"
)

// answerOf runs a module's kernel(int*), and returns what that wrote.
func (r *rig) answerOf(module *gpucore.Module, kernel string) int32 {
	r.t.Helper()
	out := use(gpucore.Zeros[int32](r.stream, 1))(r.t)
	ok(r.t, r.stream.Launch(use(module.Kernel(kernel))(r.t), oneThread, out))
	var answer [1]int32
	ok(r.t, gpucore.Download(r.stream, answer[:], out))
	return answer[0]
}

const answerSource = `extern "C" __global__ void answer(int* out) { *out = 42; }`

func TestCompileOptions(t *testing.T) {
	r := newRig(t)
	dir := filepath.Join(t.TempDir(), "é 漢字")
	ok(t, os.Mkdir(dir, 0o700))
	ok(t, os.WriteFile(filepath.Join(dir, "disk.h"), []byte("#define D 1000"), 0o600))
	module := use(r.gpu.Compile(`
		#include "disk.h"
		#include "empty.h"
		#include "memory.h"
		template <int N> __global__ void sum(int* out) { *out = A + B + C + D + N; }`,
		&gpucore.CompileOptions{
			Options:     []string{"-DA=1"},
			Macros:      []string{"B=10"},
			Headers:     map[string]string{"memory.h": "#define C 100", "empty.h": ""},
			IncludeDirs: []string{dir},
			Kernels:     []string{"sum<10000>"},
		}))(t)
	equal(t, r.answerOf(module, "sum<10000>"), 11111)
	refused(t, errorOf(r.gpu.Compile(answerSource, &gpucore.CompileOptions{Macros: []string{"A\x00B"}})),
		gpucore.ErrArgument, "NUL")
}

func TestSourceMayHoldNULs(t *testing.T) {
	r := newRig(t)
	var source []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + answerSource)) {
		source = append(source, byte(unit), byte(unit>>8))
	}
	equal(t, r.answerOf(use(r.gpu.Compile(string(source), nil))(t), "answer"), 42)
}

func TestCompileErrorsNameTheLine(t *testing.T) {
	r := newRig(t)
	err := errorOf(r.gpu.Compile("\n__global__ void f() { oops; } // é 漢字", &gpucore.CompileOptions{Name: "mine.cu"}))
	refused(t, err, gpucore.ErrCompile, "mine.cu(2)", "oops", "漢字")
	var detail *gpucore.Error
	if !errors.As(err, &detail) || detail.Kind != gpucore.ErrCompile || errors.Is(err, gpucore.ErrArgument) {
		t.Errorf("got %#v", err)
	}
	refused(t, errorOf(r.gpu.CompileFile("testdata/absent.cu", nil)), gpucore.ErrIO, "absent.cu")
}

func TestCachesCountAndNoticeEdits(t *testing.T) {
	r := newRig(t)
	dir, cache := t.TempDir(), filepath.Join(t.TempDir(), "cache")
	write := func(name, text string) { ok(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	write("main.cu", "#include \"outer.h\"\n__global__ void answer(int* out) { *out = VALUE; }")
	write("outer.h", `#include "inner.h"`)
	write("inner.h", "#define VALUE 1")
	fresh := func() *gpucore.Compiler {
		return use(gpucore.NewCompiler(&gpucore.CompilerOptions{CacheDir: cache, DiskLimit: 1 << 24}))(t)
	}
	expect := func(compiler *gpucore.Compiler, answer int32, stats gpucore.CompilerStats) {
		t.Helper()
		module := use(r.gpu.CompileFile(filepath.Join(dir, "main.cu"), &gpucore.CompileOptions{Compiler: compiler}))(t)
		equal(t, r.answerOf(module, "answer"), answer)
		equal(t, must(compiler.Stats())(t), stats)
	}

	compiler := fresh()
	expect(compiler, 1, gpucore.CompilerStats{Misses: 1})
	expect(compiler, 1, gpucore.CompilerStats{Misses: 1, Hits: 1})
	expect(fresh(), 1, gpucore.CompilerStats{DiskHits: 1})

	stamp := must(os.Stat(filepath.Join(dir, "inner.h")))(t).ModTime()
	write("inner.h", "#define VALUE 2")
	ok(t, os.Chtimes(filepath.Join(dir, "inner.h"), stamp, stamp))
	expect(compiler, 2, gpucore.CompilerStats{Misses: 2, Hits: 1})

	info := must(compiler.CacheInfo())(t)
	equal(t, info, gpucore.CacheInfo{Dir: cache, Entries: 2, Size: max(info.Size, 1), Limit: 1 << 24})
	ok(t, compiler.ClearCache())
	equal(t, must(compiler.CacheInfo())(t).Entries, 0)
}

func TestCompilingWithoutADiskCache(t *testing.T) {
	r := newRig(t)
	for _, options := range []gpucore.CompilerOptions{{NoDiskCache: true}, {CacheDir: "testdata/kernels.cu"}} {
		compiler := use(gpucore.NewCompiler(&options))(t)
		module := use(r.gpu.Compile(answerSource, &gpucore.CompileOptions{Compiler: compiler}))(t)
		equal(t, r.answerOf(module, "answer"), 42)
		if must(compiler.CacheInfo())(t).Problem == "" {
			t.Errorf("%+v: no reason is given for having no disk cache", options)
		}
	}
}

func TestDefaultCompilerAndToolchain(t *testing.T) {
	r := newRig(t)
	r.module()
	compiler := use(r.gpu.Compiler())(t)
	before := must(compiler.Stats())(t)
	r.module()
	equal(t, must(compiler.Stats())(t).Hits, before.Hits+1)

	ok(t, gpucore.AddToolchainRoot(t.TempDir()))
	if toolchain := must(gpucore.Toolchain())(t); toolchain.NVRTCVersion < 12000 || toolchain.NVRTCPath == "" {
		t.Errorf("got %+v", toolchain)
	}
}
