package gpucore_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestSavedProgramsKeepTheirChecks(t *testing.T) {
	r := newRig(t)
	architecture := fmt.Sprintf("sm_%d", r.device.Architecture)
	if r.device.IsCPU {
		architecture = "compute_80"
	}
	source, saved := filepath.Join(t.TempDir(), "answer.cu"), filepath.Join(t.TempDir(), "answer.bin")
	ok(t, os.WriteFile(source, []byte(answerSource), 0o600))
	ok(t, use(gpucore.CompileProgramFile(source, architecture, nil))(t).Save(saved))
	image := must(use(gpucore.CompileProgram(answerSource, architecture, nil))(t).Bytes())(t)

	for _, module := range []*gpucore.Module{use(r.gpu.Load(image))(t), use(r.gpu.LoadFile(saved))(t)} {
		equal(t, r.answerOf(module, "answer"), 42)
		floats := use(gpucore.Zeros[float32](r.stream, 1))(t)
		refused(t, r.stream.Launch(use(module.Kernel("answer"))(t), oneThread, floats), gpucore.ErrArgument, "int")
	}
	refused(t, errorOf(r.gpu.Load(image[:len(image)/2])), gpucore.ErrCompile)
	refused(t, errorOf(gpucore.CompileProgram(answerSource, "z80", nil)), gpucore.ErrArgument, "z80")
}

func TestProgramListsKernelsAndWarnings(t *testing.T) {
	r := newRig(t)
	module := use(r.gpu.Compile(`__global__ void idle(float* data) { int unused; }`, nil))(t)
	info := must(use(module.Program())(t).Info())(t)
	equal(t, info.Kernels, []gpucore.KernelSignature{must(use(module.Kernel("idle"))(t).Info())(t).KernelSignature})
	equal(t, info.Kernels[0].Name, "idle")
	if info.Log == "" {
		t.Error("the unused variable drew no warning")
	}
}
