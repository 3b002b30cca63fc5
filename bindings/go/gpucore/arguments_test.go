package gpucore_test

import (
	"math"
	"runtime"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

type particle struct {
	Mass     float64
	Position [3]float32
	ID       int32
}

type pair struct{ Low, High int16 }

func TestNumbersBecomeWhatTheKernelDeclares(t *testing.T) {
	r := newRig(t)
	numbers := r.kernel("numbers")
	out := use(gpucore.Zeros[float64](r.stream, 6))(t)
	type count int
	type gain float32

	ok(t, r.stream.Launch(numbers, oneThread, out, math.MaxInt32, math.MaxUint32, 1.5, -128, uint(1<<63), true))
	holds(t, r.stream, out, math.MaxInt32, math.MaxUint32, 1.5, -128, 1<<63, 1)
	ok(t, r.stream.Launch(numbers, oneThread, out, int32(-7), uint32(7), 3, int64(-3), uint8(200), false))
	holds(t, r.stream, out, -7, 7, 3, -3, 200, 0)
	ok(t, r.stream.Launch(numbers, oneThread, out, count(-300), uint16(9), gain(0.25), int8(-1), uint64(5), true))
	holds(t, r.stream, out, -300, 9, 0.25, -1, 5, 1)
	ok(t, r.stream.Launch(numbers, oneThread, out, int16(-2), 0, float32(-8), 0, 0, false))
	holds(t, r.stream, out, -2, 0, -8, 0, 0, 0)
}

func TestWrongNumbersAreRefused(t *testing.T) {
	r := newRig(t)
	numbers := r.kernel("numbers")
	out := use(gpucore.Zeros[float64](r.stream, 6))(t)
	launch := func(args ...any) error { return r.stream.Launch(numbers, oneThread, args...) }

	refused(t, launch(out, 1<<31, 0, 0, 0, 0, true), gpucore.ErrArgument, "argument 2", "2147483648")
	refused(t, launch(out, 2.5, 0, 0, 0, 0, true), gpucore.ErrArgument, "argument 2", "2.5")
	refused(t, launch(out, 0, -1, 0, 0, 0, true), gpucore.ErrArgument, "argument 3", "-1")
	refused(t, launch(out, 0, int32(-1), 0, 0, 0, true), gpucore.ErrArgument, "argument 3", "-1")
	refused(t, launch(out, 0, 0, 0, 128, 0, true), gpucore.ErrArgument, "argument 5", "128")
	refused(t, launch(out, "7", 0, 0, 0, 0, true), gpucore.ErrArgument, "argument 2", "string")
	refused(t, launch(out, new(int), 0, 0, 0, 0, true), gpucore.ErrArgument, "argument 2", "*int")
	refused(t, launch(out, out, 0, 0, 0, 0, true), gpucore.ErrArgument, "argument 2")
	refused(t, launch(out, 0, 0, 0, 0, 0), gpucore.ErrArgument, "numbers(", "float")
	refused(t, launch(out, 0, 0, 0, 0, 0, true, 0), gpucore.ErrArgument, "numbers(", "float")
	refused(t, launch(), gpucore.ErrArgument, "numbers(")
	holds(t, r.stream, out, 0, 0, 0, 0, 0, 0)
}

func TestStructsAndVectorsPassByValue(t *testing.T) {
	r := newRig(t)
	byValue := r.kernel("by_value")
	out := use(gpucore.Zeros[particle](r.stream, 1))(t)
	given, shift := particle{2.5, [3]float32{1, 2, 3}, 40}, [4]float32{10, 0, 0, 30}

	ok(t, r.stream.Launch(byValue, oneThread, out, pair{5, 3}, given, shift))
	holds(t, r.stream, out, particle{2.5, [3]float32{11, 2, 33}, 42})

	refused(t, r.stream.Launch(byValue, oneThread, out, pair{}, pair{}, shift), gpucore.ErrArgument, "argument 3")
	refused(t, r.stream.Launch(byValue, oneThread, out, pair{}, given, struct{ p, q *int }{}),
		gpucore.ErrArgument, "argument 4", "pointers")
	pairs := use(gpucore.Zeros[pair](r.stream, 6))(t)
	refused(t, r.stream.Launch(byValue, oneThread, pairs, pair{}, given, shift), gpucore.ErrArgument, "argument 1")
}

func TestManyArguments(t *testing.T) {
	r := newRig(t)
	out := use(gpucore.Zeros[int32](r.stream, 1))(t)
	args := []any{out}
	for i := range 19 {
		args = append(args, i+1)
	}
	ok(t, r.stream.Launch(r.kernel("twenty"), oneThread, args...))
	holds(t, r.stream, out, 18*19/2+19000)
	refused(t, r.stream.Launch(r.kernel("twenty"), oneThread, append(args, args...)...), gpucore.ErrArgument, "40")
}

func TestPointerArguments(t *testing.T) {
	r := newRig(t)
	saxpy := r.kernel("saxpy")
	x := use(gpucore.Upload(r.stream, []float32{1, 2, 3, 4}))(t)
	y := use(gpucore.Zeros[float32](r.stream, 4))(t)
	launch := func(y, x any) error { return r.stream.Launch(saxpy, gpucore.ForElements(2, 32), y, x, 1, 2) }

	ok(t, launch(must(y.Range(1, 3))(t), must(x.Range(2, 4))(t)))
	holds(t, r.stream, y, 0, 3, 4, 0)
	ok(t, launch(must(y.Native())(t), struct{ *gpucore.Slice[float32] }{x}))
	holds(t, r.stream, y, 1, 5, 4, 0)

	refused(t, launch(use(gpucore.Zeros[float64](r.stream, 4))(t), x), gpucore.ErrArgument, "argument 1", "float")
	refused(t, launch(y, make([]float32, 4)), gpucore.ErrArgument, "argument 2", "host memory")
	refused(t, launch(y, 4096), gpucore.ErrArgument, "argument 2")
	refused(t, launch(y, (*gpucore.Slice[float32])(nil)), gpucore.ErrHandle, "argument 2")
	readOnly := use(gpucore.Adopt[float32](r.gpu, must(y.Native())(t), 4, &gpucore.AdoptOptions{ReadOnly: true}))(t)
	refused(t, launch(readOnly, x), gpucore.ErrArgument, "argument 1", "read-only")
	ok(t, x.Close())
	refused(t, launch(y, x), gpucore.ErrHandle)
	holds(t, r.stream, y, 1, 5, 4, 0)
}

func TestNilIsANullPointer(t *testing.T) {
	r := newRig(t)
	isNull := r.kernel("is_null")
	out := use(gpucore.Zeros[bool](r.stream, 1))(t)
	ok(t, r.stream.Launch(isNull, oneThread, out, nil))
	holds(t, r.stream, out, true)
	ok(t, r.stream.Launch(isNull, oneThread, out, out))
	holds(t, r.stream, out, false)
}

func TestArrayArguments(t *testing.T) {
	r := newRig(t)
	saxpy := r.kernel("saxpy")
	x := use(gpucore.Upload(r.stream, ramp[float32](6)))(t)
	y := use(gpucore.Zeros[float32](r.stream, 6))(t)
	matrix := must(gpucore.View(x, 2, 3))(t)
	launch := func(x any) error { return r.stream.Launch(saxpy, gpucore.ForElements(3, 32), y, x, 1, 3) }

	ok(t, launch(must(matrix.Select(0, 1))(t)))
	holds(t, r.stream, y, 3, 4, 5, 0, 0, 0)
	refused(t, launch(must(matrix.Transpose())(t)), gpucore.ErrArgument, "argument 2", "contiguous")
	refused(t, launch(must(matrix.Step(1, 2, 3, -1))(t)), gpucore.ErrArgument, "argument 2", "contiguous")
	refused(t, launch(must(matrix.Broadcast(2, 2, 3))(t)), gpucore.ErrArgument, "argument 2", "contiguous")

	numbered := use(gpucore.Zeros[int32](r.stream, 6))(t)
	transposed := must(must(gpucore.View(numbered, 2, 3))(t).Transpose())(t)
	ok(t, r.stream.Launch(r.kernel("number_elements"), gpucore.ForElements(6, 32), transposed))
	holds(t, r.stream, numbered, 0, 2, 4, 1, 3, 5)
}

// Arguments stay on the caller's stack, so they must survive that stack's moving.
func TestArgumentsSurviveStackGrowth(t *testing.T) {
	r := newRig(t)
	byValue := r.kernel("by_value")
	const depth = 300
	out := use(gpucore.Zeros[particle](r.stream, depth))(t)
	want := make([]particle, depth)
	var descend func(level int)
	descend = func(level int) {
		if level == depth {
			return
		}
		want[level] = particle{Mass: float64(level), ID: int32(level)}
		ok(t, r.stream.Launch(byValue, oneThread, must(out.Range(level, level+1))(t), pair{}, want[level], [4]float32{}))
		if level%50 == 0 {
			runtime.GC()
		}
		descend(level + 1)
	}
	descend(0)
	holds(t, r.stream, out, want...)
}
