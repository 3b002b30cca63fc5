package gpucore_test

import (
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestDLPackRoundTrip(t *testing.T) {
	r := newRig(t)
	consumer := use(r.gpu.NewStream(nil))(t)
	for _, form := range []gpucore.DLPackForm{gpucore.DLPackVersioned, gpucore.DLPackUnversioned} {
		slice := must(gpucore.Upload(r.stream, ramp[float32](6)))(t)
		transposed := must(must(gpucore.View(slice, 2, 3))(t).Transpose())(t)
		tensor := must(gpucore.ToDLPack(transposed, must(consumer.Native())(t), form))(t)
		ok(t, slice.Close())
		use(gpucore.Zeros[float32](r.stream, 6))(t)

		imported := use(gpucore.FromDLPack[float32](r.gpu, tensor, form))(t)
		equal(t, imported.Strides(), []int{4, 12})
		arrayHolds(t, consumer, imported, 0, 3, 1, 4, 2, 5)
	}
}

func TestDLPackRefusals(t *testing.T) {
	r := newRig(t)
	pool := use(r.gpu.NewPool(nil))(t)
	array := must(gpucore.AllocateArray[float32](t.Context(), r.stream, []int{4}, &gpucore.AllocateOptions{Pool: pool}))(t)
	export := func(memory gpucore.Memory[float32]) error {
		return errorOf(gpucore.ToDLPack(memory, gpucore.UnknownStream, gpucore.DLPackVersioned))
	}
	refused(t, export(must(array.Step(0, 3, 4, -1))(t)), gpucore.ErrArgument, "negative")
	refused(t, export(gpucore.Host([]float32{1})), gpucore.ErrArgument, "host memory")
	refused(t, errorOf(gpucore.FromDLPack[float32](r.gpu, nil, gpucore.DLPackVersioned)), gpucore.ErrArgument)

	tensor := must(gpucore.ToDLPack(array, gpucore.UnknownStream, gpucore.DLPackVersioned))(t)
	ok(t, array.Close())
	refused(t, errorOf(gpucore.FromDLPack[int32](r.gpu, tensor, gpucore.DLPackVersioned)), gpucore.ErrArgument, "int32")
	ok(t, r.gpu.Synchronize(t.Context()))
	equal(t, must(pool.Stats())(t).Used, 0)
}

// crossesDLPack checks that the core knows T by name, and that a tensor of T is imported as nothing else.
func crossesDLPack[T ~uint8 | ~uint16](r *rig, name string) {
	t := r.t
	slice := use(gpucore.Upload(r.stream, []T{1, 2}))(t)
	refused(t, r.stream.Launch(r.kernel("add"), oneThread, slice, 1, 0), gpucore.ErrArgument, "buffer of "+name+":")

	tensor := must(gpucore.ToDLPack(slice, gpucore.UnknownStream, gpucore.DLPackVersioned))(t)
	arrayHolds(t, r.stream, use(gpucore.FromDLPack[T](r.gpu, tensor, gpucore.DLPackVersioned))(t), 1, 2)
	tensor = must(gpucore.ToDLPack(slice, gpucore.UnknownStream, gpucore.DLPackVersioned))(t)
	refused(t, errorOf(gpucore.FromDLPack[uint8](r.gpu, tensor, gpucore.DLPackVersioned)), gpucore.ErrArgument, "uint8")
}

func TestSmallFloatsKeepTheirType(t *testing.T) {
	r := newRig(t)
	crossesDLPack[gpucore.BFloat16](r, "bfloat16")
	crossesDLPack[gpucore.Float8E3M4](r, "float8_e3m4")
	crossesDLPack[gpucore.Float8E4M3](r, "float8_e4m3")
	crossesDLPack[gpucore.Float8E4M3B11FNUZ](r, "float8_e4m3b11fnuz")
	crossesDLPack[gpucore.Float8E4M3FN](r, "float8_e4m3fn")
	crossesDLPack[gpucore.Float8E4M3FNUZ](r, "float8_e4m3fnuz")
	crossesDLPack[gpucore.Float8E5M2](r, "float8_e5m2")
	crossesDLPack[gpucore.Float8E5M2FNUZ](r, "float8_e5m2fnuz")
	crossesDLPack[gpucore.Float8E8M0FNU](r, "float8_e8m0fnu")
}

func TestShareOrdersTheConsumer(t *testing.T) {
	r := newRig(t)
	add := r.kernel("add")
	consumer := use(r.gpu.NewStream(nil))(t)
	slice := use(gpucore.Zeros[uint32](r.stream, 1))(t)
	open := r.gate(r.stream)
	ok(t, r.stream.Launch(add, oneThread, slice, 7, 1))
	ok(t, gpucore.Share(slice, must(consumer.Native())(t)))
	stillBusy(t, consumer)
	open()
	holds(t, consumer, slice, 7)
}
