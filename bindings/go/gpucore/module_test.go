package gpucore_test

import (
	_ "embed"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

//go:embed testdata/negate.ptx
var negatePTX []byte

func TestEmbeddedPTXNeedsExplicitWidths(t *testing.T) {
	r := newRig(t)
	negate := use(use(r.gpu.Load(negatePTX))(t).Kernel("negate"))(t)
	values := use(gpucore.Upload(r.stream, []int32{1, 2, 3}))(t)
	launch := func(args ...any) error { return r.stream.Launch(negate, gpucore.ForElements(3, 32), args...) }
	ok(t, launch(values, int32(2)))
	refused(t, launch(values, 2), gpucore.ErrArgument, "argument 2")
	refused(t, launch(values, int64(2)), gpucore.ErrArgument, "argument 2")
	refused(t, launch(values), gpucore.ErrArgument)
	holds(t, r.stream, values, -1, -2, 3)

	refused(t, errorOf(r.gpu.Load(negatePTX[:len(negatePTX)/2])), gpucore.ErrCompile)
	refused(t, errorOf(r.gpu.Load(nil)), gpucore.ErrCompile)
}

func TestUnknownKernelListsTheOthers(t *testing.T) {
	refused(t, errorOf(newRig(t).module().Kernel("daxpy")), gpucore.ErrArgument, "daxpy", "saxpy", "by_value")
}

func TestVariablesOutliveTheirModule(t *testing.T) {
	r := newRig(t)
	module := r.module()
	weigh := use(module.Kernel("weigh"))(t)
	weights := use(gpucore.Variable[float32](module, "weights"))(t)
	total := use(gpucore.Variable[int32](module, "total"))(t)
	refused(t, errorOf(gpucore.Variable[int64](module, "total")), gpucore.ErrArgument, "4 bytes")
	refused(t, errorOf(gpucore.Variable[int32](module, "absent")), gpucore.ErrArgument, "absent")
	ok(t, module.Close())

	ok(t, gpucore.Copy(r.stream, weights, gpucore.Host([]float32{2, 0, 0, 4})))
	ok(t, r.stream.Launch(weigh, oneThread))
	holds(t, r.stream, total, 42)
}
