package gpucore_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/gpucore/bindings/go/gpucore"
)

const tunedSource = `
struct Steps { float first, second, third; };
extern "C" __global__ void shift(float* values, Steps steps, int n) {
  if (FLAW == 2) values[1LL << 40] = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) values[i] += FLAW == 1 ? steps.first : steps.third;
}
extern "C" __global__ void plain_shift(float* values, Steps steps, int n) {
  for (int i = 0; i < n; ++i) values[i] += steps.third;
}`

var tunedSteps = [3]float32{1, 2, 3}

// shiftJob has one right variant for FLAW 0, a wrong one for 1, and one that faults for 2.
func shiftJob(flaws ...int) gpucore.TuneJob {
	return gpucore.TuneJob{
		Source:     tunedSource,
		Kernel:     "shift",
		Parameters: []gpucore.TuneParameter{gpucore.Macro("FLAW", flaws...), gpucore.Parameter("threads", 32, 2048)},
		Grid:       "1",
		Block:      "threads",
		Args:       []any{ramp[float32](64), tunedSteps, 64},
		Expected:   map[int]any{0: ramp[float32](67)[3:]},
	}
}

func statusesOf(t *testing.T, tuning *gpucore.Tuning) string {
	var names []string
	for _, trial := range must(tuning.Results())(t).Trials {
		names = append(names, trial.Status.String())
	}
	return strings.Join(names, " ")
}

func TestTuneChecksCandidatesAndReportsProgress(t *testing.T) {
	r := newRig(t)
	collectMeanwhile(t)
	job := shiftJob(1, 0)
	var seen []string
	tuning := use(r.gpu.Tune(t.Context(), job, &gpucore.TuneOptions{
		TimingTime: time.Millisecond,
		Progress: func(tuning *gpucore.Tuning, done, planned int) {
			seen = append(seen, fmt.Sprint(done, len(must(tuning.Results())(t).Trials), planned))
		},
	}))(t)
	equal(t, statusesOf(t, tuning), "wrong launch_failed measured launch_failed")
	equal(t, seen, []string{"1 1 4", "2 2 4", "3 3 4", "4 4 4"})
	sameElements(t, job.Args[0].([]float32), ramp[float32](64))

	results := must(tuning.Results())(t)
	equal(t, results.Best.Values, map[string]string{"FLAW": "0", "threads": "32"})
	if !results.Checked || results.Best.Time <= 0 || results.Best.SMCount != r.device.SMCount {
		t.Errorf("got %+v", results)
	}
	refused(t, errorOf(tuning.Apply(r.gpu, &results.Trials[0])), gpucore.ErrArgument, "64 of 64 elements differ")

	job.Tolerance = gpucore.Tolerance{Absolute: 2}
	equal(t, statusesOf(t, use(r.gpu.Tune(t.Context(), job, &gpucore.TuneOptions{MaxTrials: 1}))(t)), "measured")
}

func TestEachToleranceHasItsOwnDefault(t *testing.T) {
	r := newRig(t)
	job := shiftJob(0)
	job.Expected[0].([]float32)[63] += 0.001
	for tolerance, status := range map[gpucore.Tolerance]string{
		{Absolute: gpucore.Exact}:                 "measured",
		{Relative: gpucore.Exact}:                 "wrong",
		{Relative: gpucore.Exact, Absolute: 0.01}: "measured",
	} {
		job.Tolerance = tolerance
		options := &gpucore.TuneOptions{MaxTrials: 1, TimingTime: time.Millisecond}
		equal(t, statusesOf(t, use(r.gpu.Tune(t.Context(), job, options))(t)), status)
	}
}

func TestParametersBecomeSourceText(t *testing.T) {
	axis := gpucore.Macro[any]("V", 2.0, float32(-0.5), 1e21, 3, "half", []int{4, 5})
	equal(t, strings.Join(axis.Values, " "), "2.0 -0.5 1e+21 3 half 4 5")
}

func TestTuningIsSavedLoadedAndApplied(t *testing.T) {
	r := newRig(t)
	values := use(gpucore.Upload(r.stream, ramp[float32](64)))(t)
	job := shiftJob(0)
	job.Args[0], job.Expected = values, nil
	job.Reference = gpucore.Reference{Kernel: "plain_shift", Grid: "1", Block: "1"}
	job.Constraints = []string{"threads <= 1024"}
	job.Partitions = []gpucore.PartitionRequest{gpucore.SMs(1), gpucore.Percent(100)}
	path := filepath.Join(t.TempDir(), "results.json")
	options := &gpucore.TuneOptions{Aim: gpucore.FewestSMsWithin, Slowdown: 1e9, TimingTime: time.Millisecond}
	ok(t, use(r.gpu.Tune(t.Context(), job, options))(t).Save(path))

	loaded := use(gpucore.LoadTuning(path))(t)
	tuned := use(loaded.Apply(r.gpu, nil))(t)
	equal(t, must(tuned.Partition.SMCount())(t)+must(tuned.Rest.SMCount())(t), r.device.SMCount)
	equal(t, withoutID(tuned), "Tuned(id, name=shift)")
	use(tuned.Module.Kernel("plain_shift"))(t)
	ok(t, tuned.Launch(values, tunedSteps, 64))
	holds(t, tuned.Stream, values, ramp[float32](67)[3:]...)

	ok(t, loaded.ExportKernelTuner(path))
	if exported := string(must(os.ReadFile(path))(t)); !strings.Contains(exported, `["FLAW","threads","sms"]`) {
		t.Errorf("got %s", exported)
	}
}

func TestTuneReturnsItsTrialsWithAFault(t *testing.T) {
	isolated(t, func() {
		tuning, err := newRig(t).gpu.Tune(t.Context(), shiftJob(0, 2, 1), nil)
		refused(t, err, gpucore.ErrDeviceFault, "FLAW=2, threads=32")
		equal(t, statusesOf(t, tuning), "measured launch_failed faulted")
	})
}

func TestTuneEndsWithItsContextOrAPanicAndResumes(t *testing.T) {
	r := newRig(t)
	options := &gpucore.TuneOptions{ResultsPath: filepath.Join(t.TempDir(), "results.json"), TimingTime: time.Millisecond}
	ctx, cancel := context.WithCancel(t.Context())
	options.Progress = func(*gpucore.Tuning, int, int) {
		cancel()
		time.Sleep(50 * time.Millisecond)
	}
	tuning, err := r.gpu.Tune(ctx, shiftJob(1, 0), options)
	refused(t, err, gpucore.ErrInterrupted)
	ok(t, tuning.Close())

	options.Progress = func(*gpucore.Tuning, int, int) { panic("in Progress") }
	func() {
		defer func() { equal(t, recover(), any("in Progress")) }()
		t.Errorf("no panic, and the error %v", errorOf(r.gpu.Tune(t.Context(), shiftJob(1, 0), options)))
	}()

	options.Progress = nil
	tuning = use(r.gpu.Tune(t.Context(), shiftJob(1, 0), options))(t)
	equal(t, statusesOf(t, tuning), "wrong launch_failed measured launch_failed")
}

func TestTuneRefusesBadJobs(t *testing.T) {
	r := newRig(t)
	for phrase, spoil := range map[string]func(*gpucore.TuneJob){
		"has the index 3":     func(job *gpucore.TuneJob) { job.Expected[3] = []float32{} },
		"is a float64":        func(job *gpucore.TuneJob) { job.Expected[0] = 1.0 },
		"argument 3":          func(job *gpucore.TuneJob) { job.Args[2] = "64" },
		"1 is scratch":        func(job *gpucore.TuneJob) { job.Scratch = []int{0} },
		"NUL":                 func(job *gpucore.TuneJob) { job.Grid = "1\x00" },
		"no parameter 'size'": func(job *gpucore.TuneJob) { job.Block = "size" },
	} {
		job := shiftJob(0)
		spoil(&job)
		refused(t, errorOf(r.gpu.Tune(t.Context(), job, nil)), gpucore.ErrArgument, phrase)
	}
	refused(t, errorOf(gpucore.LoadTuning("no such file")), gpucore.ErrIO, "no such file")
	refused(t, errorOf((*gpucore.Tuning)(nil).Results()), gpucore.ErrHandle)
}

const fillSource = `
__constant__ float gain[1];
extern "C" __global__ void fill(float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += gain[0];
}`

func fillJob() gpucore.TuneJob {
	return gpucore.TuneJob{
		Source:     fillSource,
		Kernel:     "fill",
		Parameters: []gpucore.TuneParameter{gpucore.Parameter("threads", 16, 32), gpucore.Parameter("n", 64)},
		Grid:       "ceil_div(n, threads)",
		Block:      "threads",
		Args:       []any{ramp[float32](64), 64},
		Variables:  map[string]any{"gain": []float64{3}},
	}
}

var quickTuning = &gpucore.TuneOptions{TimingTime: time.Millisecond}

func TestATunedLaunchFollowsItsArgumentsOrWarns(t *testing.T) {
	r := newRig(t)
	job := fillJob()
	tuning := use(r.gpu.Tune(t.Context(), job, quickTuning))(t)
	tuned := use(tuning.Apply(r.gpu, nil))(t)
	ok(t, tuning.Close())
	y := use(gpucore.Upload(tuned.Stream, ramp[float32](200)))(t)
	ok(t, tuned.Launch(y, 200))
	holds(t, tuned.Stream, y, ramp[float32](203)[3:]...)

	job.Grid = "64 // threads"
	tuned = use(use(r.gpu.Tune(t.Context(), job, quickTuning))(t).Apply(r.gpu, nil))(t)
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	ok(t, tuned.Launch(y, 200))
	ok(t, tuned.Launch(y, 100))
	equal(t, strings.Count(logged.String(), "the launch rules do not use them"), 1)

	tuned.Config.Grid.X = 13
	config, warning := tuned.ConfigFor(y, 200)
	equal(t, []any{config, warning}, []any{tuned.Config, ""})
}

func TestTuneTakesFunctions(t *testing.T) {
	r := newRig(t)
	collectMeanwhile(t)
	job := fillJob()
	job.Parameters[1] = gpucore.Parameter("n", 16, 64)
	job.Grid, job.Block, job.Args = "", "", nil
	job.ConstraintFunc = func(c gpucore.Candidate) bool { return c.Int("threads") <= c.Int("n") }
	job.LaunchFunc = func(c gpucore.Candidate) gpucore.LaunchConfig { return gpucore.ForElements(32, c.Int("threads")) }
	job.ArgsFunc = func(c gpucore.Candidate) ([]any, error) { return []any{ramp[float32](c.Int("n")), c.Int("n")}, nil }
	job.ReferenceFunc = func(args []any) (map[int]any, error) {
		y := args[0].([]float32)
		for i := range y {
			y[i] += 3
		}
		return map[int]any{0: y}, nil
	}
	tuning := use(r.gpu.Tune(t.Context(), job, quickTuning))(t)
	equal(t, statusesOf(t, tuning), "measured wrong wrong")
	equal(t, use(tuning.Apply(r.gpu, nil))(t).Config.Grid.X, 2)

	job.ArgsFunc = func(gpucore.Candidate) ([]any, error) { return nil, os.ErrNotExist }
	equal(t, errorOf(r.gpu.Tune(t.Context(), job, nil)), os.ErrNotExist)
	job.ConstraintFunc = func(gpucore.Candidate) bool { panic("in a constraint") }
	defer func() { equal(t, recover(), any("in a constraint")) }()
	t.Errorf("no panic, and the error %v", errorOf(r.gpu.Tune(t.Context(), job, nil)))
}

func TestACheckThatCannotFailIsNoCheck(t *testing.T) {
	job := fillJob()
	job.Variables, job.Expected = nil, map[int]any{0: ramp[float32](64)}
	results := must(use(newRig(t).gpu.Tune(t.Context(), job, quickTuning))(t).Results())(t)
	if results.Checked || !strings.Contains(results.Warnings, "unchecked") {
		t.Errorf("got %+v", results)
	}
}

func TestTimeLeavesItsArgumentsAlone(t *testing.T) {
	r := newRig(t)
	shift := use(use(r.gpu.Compile("#define FLAW 0\n"+tunedSource, nil))(t).Kernel("shift"))(t)
	values := use(gpucore.Upload(r.stream, ramp[float32](64)))(t)
	options := &gpucore.TimeOptions{TimingTime: time.Millisecond}
	timing := must(r.stream.Time(t.Context(), shift, gpucore.ForElements(32, 32), options, values, tunedSteps, 64))(t)
	if timing.Median <= 0 || timing.Samples < 3 {
		t.Errorf("got %+v", timing)
	}
	holds(t, r.stream, values, ramp[float32](64)...)
	refused(t, errorOf(r.stream.Time(t.Context(), shift, gpucore.ForElements(32, 32), nil, values)), gpucore.ErrArgument, "3 arguments")
}

func TestMeter(t *testing.T) {
	refused(t, errorOf(gpucore.CPUDevice.StartMeter(t.Context())), gpucore.ErrUnavailable, "energy")
	if newRig(t).device.IsCPU {
		t.Skip("the rest needs a GPU")
	}
	meter := use(gpucore.DefaultDevice.StartMeter(t.Context()))(t)
	time.Sleep(300 * time.Millisecond)
	if energy := must(meter.Read(t.Context()))(t); energy.Joules <= 0 || energy.Duration < 300*time.Millisecond {
		t.Errorf("got %+v", energy)
	}
}
