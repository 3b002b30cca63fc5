package gpucore_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/gpucore/bindings/go/gpucore"
)

// The tests run on GPUCORE_DEVICE if that is set, else on the first GPU, else on the CPU device. Once they
// have all passed, nothing may be left open.
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		m.Run()
		return
	}
	if err := runAll(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runAll(m *testing.M) error {
	cache, err := os.MkdirTemp("", "gpucore-cache")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cache)
	os.Setenv("GPUCORE_CACHE_DIR", cache)
	os.Setenv("GPUCORE_CPU_DEVICES", "3") // The last one is kept for newHopperRig.
	if count, _ := gpucore.DeviceCount(); count == 0 && os.Getenv("GPUCORE_DEVICE") == "" {
		os.Setenv("GPUCORE_DEVICE", "cpu")
	}
	if m.Run() != 0 {
		return errors.New("some tests failed")
	}
	var live []gpucore.LiveHandle
	if !collectUntil(func() bool { live, err = gpucore.LiveHandles(); return len(live) == 0 }) {
		return fmt.Errorf("FAIL: the tests leaked %+v", live)
	}
	return err
}

var oneThread = gpucore.ForElements(1, 1)

// A rig is the default device with a stream and the kernels of testdata/kernels.cu.
type rig struct {
	t      testing.TB
	gpu    *gpucore.Context
	device gpucore.DeviceInfo
	stream *gpucore.Stream
}

func newRig(t testing.TB) *rig { return newRigOn(t, gpucore.DefaultDevice) }

func newRigOn(t testing.TB, device gpucore.Device) *rig {
	t.Helper()
	gpu := use(gpucore.Open(device))(t)
	// An earlier test's modules and pinned memory go first. Behind a gate, their release would hold up the driver.
	if os.Getenv(childVariable) == "" {
		ok(t, gpu.Synchronize(context.Background()))
	}
	return &rig{t: t, gpu: gpu, device: must(gpu.Info())(t).Device, stream: use(gpu.NewStream(nil))(t)}
}

// newHopperRig is on the GPU if that has compute capability 9.0, else on a CPU device that plays one.
func newHopperRig(t testing.TB) *rig {
	t.Helper()
	if r := newRig(t); r.device.Architecture == 90 {
		return r
	}
	ok(t, gpucore.SetSetting("GPUCORE_CPU_ARCH", "90"))
	defer func() { ok(t, gpucore.ResetSetting("GPUCORE_CPU_ARCH")) }()
	return newRigOn(t, gpucore.CPUDevice+2)
}

func (r *rig) module() *gpucore.Module {
	r.t.Helper()
	return use(r.gpu.CompileFile("testdata/kernels.cu", nil))(r.t)
}

func (r *rig) kernel(name string) *gpucore.Kernel {
	r.t.Helper()
	return use(r.module().Kernel(name))(r.t)
}

// gate queues a kernel that holds up the stream until open is called. Load kernels and pin memory first, as
// either may wait for the whole device.
func (r *rig) gate(stream *gpucore.Stream) (open func()) {
	r.t.Helper()
	kernel := r.kernel("wait_for_gate")
	gate := use(gpucore.AllocatePinned[int32](r.gpu, 2, gpucore.Mapped|gpucore.Zeroed))(r.t)
	patience := 3 * time.Second
	if r.device.IsCPU {
		patience = time.Minute // It may share its cores with a build.
	}
	ok(r.t, stream.Launch(kernel, oneThread, gate, patience.Nanoseconds()))
	open = func() { gate.Data()[0] = 1 }
	r.t.Cleanup(func() {
		open()
		ok(r.t, r.gpu.Synchronize(context.Background()))
		if gate.Data()[1] != 0 {
			r.t.Error("the gate timed out: some call waited for the stream")
		}
	})
	return open
}

// must returns a function that gives value, or ends the test if there was an error: must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

// use is must for an object that is closed when the test ends.
func use[T io.Closer](object T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		ok(t, err)
		t.Cleanup(func() { ok(t, object.Close()) })
		return object
	}
}

func errorOf[T any](_ T, err error) error { return err }

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused asserts an error of this kind whose message holds all the phrases.
func refused(t testing.TB, err error, kind gpucore.ErrorKind, phrases ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got %v, want an error of kind %q", err, kind)
		return
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q does not mention %q", err, phrase)
		}
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %.300s, want %.300s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func sameElements[T comparable](t testing.TB, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("got %d elements, want %d", len(got), len(want))
		return
	}
	for i := range got {
		if got[i] != want[i] {
			t.Errorf("element %d of %d is %v, want %v", i, len(got), got[i], want[i])
			return
		}
	}
}

// holds asserts what a slice holds once the stream's work is done.
func holds[T comparable](t testing.TB, stream *gpucore.Stream, slice *gpucore.Slice[T], want ...T) {
	t.Helper()
	got := make([]T, slice.Len())
	ok(t, gpucore.Download(stream, got, slice))
	sameElements(t, got, want)
}

// ramp returns 0, 1, 2 and so on.
func ramp[T int32 | uint32 | uint8 | float32](n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(i)
	}
	return values
}

// collectUntil forces garbage collections until done reports true, and reports whether it ever did.
func collectUntil(done func() bool) bool {
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if runtime.GC(); done() {
			return true
		}
	}
	return false
}

// collectMeanwhile forces garbage collections until the test ends.
func collectMeanwhile(t testing.TB) {
	stopped := make(chan struct{})
	t.Cleanup(func() { <-stopped })
	go func() {
		defer close(stopped)
		for ; t.Context().Err() == nil; time.Sleep(time.Millisecond) {
			runtime.GC()
		}
	}()
}

// isLive reports whether the leak report has an object of this type and size.
func isLive(t testing.TB, kind string, size uint64) bool {
	return slices.ContainsFunc(must(gpucore.LiveHandles())(t), func(h gpucore.LiveHandle) bool {
		return h.Type == kind && h.Size == size
	})
}

func awaitCollection(t testing.TB, kind string, size uint64) {
	t.Helper()
	if !collectUntil(func() bool { return !isLive(t, kind, size) }) {
		t.Fatalf("the %s of %d bytes was never collected", kind, size)
	}
}

func receive[T any](t testing.TB, channel <-chan T) T {
	t.Helper()
	select {
	case value := <-channel:
		return value
	case <-time.After(10 * time.Second):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

func override(t testing.TB, setting, value string) {
	ok(t, gpucore.SetSetting(setting, value))
	t.Cleanup(func() { ok(t, gpucore.ResetSetting(setting)) })
}

const childVariable = "GPUCORE_TEST_CHILD"

// inChild runs body in a process of its own, and returns that one's output and exit code.
func inChild(t *testing.T, body func(), environment ...string) (output string, code int) {
	if os.Getenv(childVariable) != "" {
		body()
		t.SkipNow() // The rest of the test is the parent's.
	}
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	pattern := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	child := exec.CommandContext(ctx, must(os.Executable())(t), "-test.run", pattern)
	child.Env = slices.Concat(os.Environ(), environment, []string{childVariable + "=1"})
	text, err := child.CombinedOutput()
	if child.ProcessState == nil {
		t.Fatal(err)
	}
	return string(text), child.ProcessState.ExitCode()
}

// isolated runs a test that spoils its process, or needs a fresh one.
func isolated(t *testing.T, body func(), environment ...string) {
	const finished = "the child finished"
	output, code := inChild(t, func() { body(); fmt.Println(finished) }, environment...)
	if code != 0 || !strings.Contains(output, finished) {
		t.Errorf("exit code %d:\n%s", code, output)
	}
}
