package gpucore_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

// arrayHolds asserts an array's elements, in row-major order.
func arrayHolds[T comparable](t testing.TB, stream *gpucore.Stream, array *gpucore.Array[T], want ...T) {
	t.Helper()
	got := make([]T, array.Len())
	ok(t, gpucore.Copy(stream, must(gpucore.View(gpucore.Host(got), array.Shape()...))(t), array))
	sameElements(t, got, want)
}

func TestViews(t *testing.T) {
	r := newRig(t)
	values := ramp[int32](8)
	for _, memory := range []gpucore.Memory[int32]{
		must(use(gpucore.Upload(r.stream, values))(t).Range(2, 8))(t), gpucore.Host(values[2:]),
	} {
		matrix := must(gpucore.View(memory, 2, -1))(t)
		equal(t, matrix.Shape(), []int{2, 3})
		equal(t, matrix.Strides(), []int{12, 4})
		transposed := must(matrix.Transpose())(t)
		arrayHolds(t, r.stream, transposed, 2, 5, 3, 6, 4, 7)
		arrayHolds(t, r.stream, must(matrix.Range(1, 1, 3))(t), 3, 4, 6, 7)
		arrayHolds(t, r.stream, must(matrix.Step(1, 2, 2, -2))(t), 4, 2, 7, 5)
		arrayHolds(t, r.stream, must(must(matrix.Select(1, 2))(t).Broadcast(2, 2))(t), 4, 7, 4, 7)
		arrayHolds(t, r.stream, must(must(matrix.Reshape(3, 2))(t).Select(0, 1))(t), 4, 5)
		arrayHolds(t, r.stream, must(gpucore.ReinterpretArray[[3]int32](matrix))(t), [3]int32{2, 3, 4}, [3]int32{5, 6, 7})

		for _, err := range []error{
			errorOf(gpucore.View(memory, 7)),
			errorOf(transposed.Reshape(6)),
			errorOf(matrix.Range(1, 2, 4)),
			errorOf(matrix.Range(1, 2, 1)),
			errorOf(matrix.Step(1, 1, 3, -1)),
			errorOf(matrix.Select(2, 0)),
			errorOf(matrix.Select(-1, 0)),
			errorOf(matrix.Select(1<<32, 0)),
			errorOf(matrix.Select(0, 2)),
			errorOf(matrix.Transpose(0, 0)),
			errorOf(matrix.Broadcast(4, 3)),
			errorOf(gpucore.ReinterpretArray[int64](matrix)),
		} {
			refused(t, err, gpucore.ErrArgument)
		}
	}
}

func TestPermutationsBetweenHostAndDevice(t *testing.T) {
	r := newRig(t)
	random := rand.New(rand.NewPCG(1, 2))
	for range 6 {
		shape := []int{1 + random.IntN(9), 1 + random.IntN(40), 1 + random.IntN(9)}
		axes := random.Perm(3)
		values := ramp[int32](shape[0] * shape[1] * shape[2])
		permuted := must(must(gpucore.View(gpucore.Host(values), shape...))(t).Transpose(axes...))(t)
		steps := []int{shape[1] * shape[2], shape[2], 1}
		var want []int32
		for i := range shape[axes[0]] {
			for j := range shape[axes[1]] {
				for k := range shape[axes[2]] {
					want = append(want, values[i*steps[axes[0]]+j*steps[axes[1]]+k*steps[axes[2]]])
				}
			}
		}
		onDevice := use(gpucore.EmptyArray[int32](r.stream, permuted.Shape()...))(t)
		ok(t, gpucore.Copy(r.stream, onDevice, permuted))
		arrayHolds(t, r.stream, onDevice, want...)
		clear(values)
		ok(t, gpucore.Copy(r.stream, permuted, onDevice))
		sameElements(t, values, ramp[int32](len(values)))
	}
}

func TestEmptyAndRankZeroArrays(t *testing.T) {
	r := newRig(t)
	empty := use(gpucore.ZerosArray[int32](r.stream, 4, 0, 2))(t)
	ok(t, gpucore.Fill(r.stream, empty, 1))
	arrayHolds(t, r.stream, empty)

	scalar := use(gpucore.ZerosArray[int32](r.stream))(t)
	arrayHolds(t, r.stream, scalar, 0)
	ok(t, gpucore.Fill(r.stream, scalar, 7))
	arrayHolds(t, r.stream, scalar, 7)

	refused(t, errorOf(gpucore.EmptyArray[int32](r.stream, 2, -1)), gpucore.ErrArgument)
	refused(t, errorOf(gpucore.EmptyArray[int32](r.stream, 1<<40, 1<<40)), gpucore.ErrArgument)
	refused(t, errorOf(gpucore.EmptyArray[int32](r.stream, make([]int, 65)...)), gpucore.ErrArgument, "64")
}

func TestBadDestinationsAreRefusedBeforeAnyWrite(t *testing.T) {
	r := newRig(t)
	slice := use(gpucore.Zeros[int32](r.stream, 4))(t)
	square := must(gpucore.View(gpucore.Host([]int32{1, 2, 3, 4}), 2, 2))(t)
	for _, dst := range []gpucore.Memory[int32]{
		slice,
		must(must(gpucore.View(must(slice.Range(0, 2))(t), 2))(t).Broadcast(2, 2))(t),
		must(gpucore.StridedView(slice, 0, []int{2, 2}, []int{4, 4}))(t),
	} {
		refused(t, gpucore.Copy(r.stream, dst, square), gpucore.ErrArgument)
	}
	holds(t, r.stream, slice, 0, 0, 0, 0)
}

func TestStridedViewStaysWithinItsMemory(t *testing.T) {
	r := newRig(t)
	memory := gpucore.Host([]uint16{0x0100, 0x0302, 0x0504, 0x0706, 0xffff}[:4])
	view := func(offset int, shape, strides []int) (*gpucore.Array[uint16], error) {
		return gpucore.StridedView(memory, offset, shape, strides)
	}
	arrayHolds(t, r.stream, must(view(0, []int{3}, []int{3}))(t), 0x0100, 0x0403, 0x0706)
	arrayHolds(t, r.stream, must(view(4, []int{2, 2}, []int{-4, 2}))(t), 0x0504, 0x0706, 0x0100, 0x0302)
	arrayHolds(t, r.stream, must(view(8, []int{0}, []int{2}))(t))

	for _, err := range []error{
		errorOf(view(1, []int{3}, []int{3})),
		errorOf(view(3, []int{2}, []int{-4})),
		errorOf(view(0, []int{2, 2}, []int{4, 4})),
		errorOf(view(7, nil, nil)),
		errorOf(view(10, []int{0}, []int{2})),
		errorOf(view(math.MaxInt, []int{2}, []int{math.MaxInt - 2})),
		errorOf(view(-2, []int{1}, []int{2})),
		errorOf(view(0, []int{5}, []int{1 << 62})),
		errorOf(view(0, []int{2}, []int{math.MinInt})),
	} {
		refused(t, err, gpucore.ErrArgument, "8 bytes")
	}
	refused(t, errorOf(view(0, []int{1}, nil)), gpucore.ErrArgument, "rank")
	refused(t, errorOf(gpucore.StridedView(must(gpucore.View(memory, 4))(t), 0, nil, nil)), gpucore.ErrArgument)
}
