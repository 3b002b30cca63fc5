package gpucore_test

import (
	"context"
	"testing"
	"time"

	"example.com/gpucore/bindings/go/gpucore"
)

func autotunedScale(t *testing.T, r *rig) *gpucore.Autotuned {
	job := gpucore.AutotuneJob{
		TuneJob: gpucore.TuneJob{
			Source: `extern "C" __global__ void scale(float* values, float factor, int n) {
			  const int i = blockIdx.x * blockDim.x + threadIdx.x;
			  if (i < n) values[i] *= factor;
			}`,
			Kernel:     "scale",
			Parameters: []gpucore.TuneParameter{gpucore.Parameter("threads", 2, 4)},
			Grid:       "ceil_div(values.size, threads)",
			Block:      "threads",
		},
		Buckets: []string{"n"},
	}
	return use(r.gpu.Autotune(t.Context(), job, &gpucore.TuneOptions{TimingTime: time.Millisecond, Restart: true}))(t)
}

func TestAutotunedTunesEachKeyOnceAndShipsItsWinners(t *testing.T) {
	r := newRig(t)
	scale := autotunedScale(t, r)
	three := use(gpucore.Upload(r.stream, ramp[float32](3)))(t)
	four := use(gpucore.Upload(r.stream, ramp[float32](4)))(t)
	ok(t, scale.LaunchContext(t.Context(), r.stream, three, 2.0, 3))
	ok(t, scale.Launch(r.stream, four, 2.0, 4))
	holds(t, r.stream, three, 0, 2, 4)
	holds(t, r.stream, four, 0, 2, 4, 6)
	winners := must(scale.Winners())(t)
	equal(t, len(winners), 1)
	equal(t, withoutID(scale), "Autotuned(id, winners=1)")
	equal(t, []any{winners[0].Key, winners[0].Trials, winners[0].Checked, winners[0].Origin.String()},
		[]any{"n<=4, values: float32", 2, true, "measured"})

	factor := 1.0
	equal(t, testing.AllocsPerRun(20, func() {
		factor = -factor // Go boxes a constant without allocating.
		ok(t, scale.Launch(r.stream, four, factor, 4))
	}), 0)

	program := use(scale.CompileProgram(t.Context(), "", nil))(t)
	shipped := use(r.gpu.LoadAutotuned(t.Context(), must(program.Bytes())(t)))(t)
	five := use(gpucore.Upload(r.stream, ramp[float32](5)))(t)
	ok(t, shipped.Launch(r.stream, five, 3.0, 5))
	holds(t, r.stream, five, 0, 3, 6, 9, 12)
	equal(t, must(shipped.Winners())(t)[0].Origin, gpucore.WinnerShipped)

	refused(t, scale.Launch(r.stream, four, "two", 4), gpucore.ErrArgument, "argument 2")
	done, cancel := context.WithCancel(t.Context())
	cancel()
	refused(t, scale.LaunchContext(done, r.stream, five, 2.0, 5), gpucore.ErrInterrupted)
	ok(t, scale.Close())
	refused(t, errorOf(scale.Winners()), gpucore.ErrHandle)
}
