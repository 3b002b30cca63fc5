package gpucore_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"example.com/gpucore/bindings/go/gpucore"
)

func shortly(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func stillBusy(t testing.TB, stream *gpucore.Stream) {
	t.Helper()
	refused(t, stream.Synchronize(shortly(t)), gpucore.ErrTimeout)
}

func TestContextsEndEveryWait(t *testing.T) {
	r := newRig(t)
	const n = 4 << 20
	ordinary, registered := ramp[byte](n), make([]byte, 64)
	slice := use(gpucore.Upload(r.stream, ordinary))(t)
	small := must(slice.Range(0, 64))(t)
	registration := use(gpucore.Register(r.gpu, registered, 0))(t)
	start := use(r.stream.RecordTimed())(t)

	open := r.gate(r.stream)
	ok(t, gpucore.CopyAsync(r.stream, gpucore.Host(registered), small))
	event := use(r.stream.RecordTimed())(t)
	for name, call := range map[string]func(context.Context) error{
		"stream":  r.stream.Synchronize,
		"context": r.gpu.Synchronize,
		"event":   event.Synchronize,
		"elapsed": func(ctx context.Context) error { return errorOf(start.Elapsed(ctx, event)) },
		"upload": func(ctx context.Context) error {
			return gpucore.CopyContext(ctx, r.stream, slice, gpucore.Host(ordinary))
		},
		"download":       func(ctx context.Context) error { return gpucore.DownloadContext(ctx, r.stream, ordinary, slice) },
		"small download": func(ctx context.Context) error { return gpucore.DownloadContext(ctx, r.stream, ordinary[:64], small) },
		"registration":   registration.CloseContext,
	} {
		err := call(shortly(t))
		if !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, gpucore.ErrTimeout) {
			t.Errorf("%s: got %v, want a timeout", name, err)
		}
	}
	open()
	ok(t, registration.Close())
	sameElements(t, registered, ramp[byte](64))
	holds(t, r.stream, slice, ramp[byte](n)...)
}

func TestCancellationCarriesItsCause(t *testing.T) {
	r := newRig(t)
	r.gate(r.stream)
	cause := errors.New("the user left")
	ctx, cancel := context.WithCancelCause(t.Context())
	time.AfterFunc(15*time.Millisecond, func() { cancel(cause) })
	for _, err := range []error{r.stream.Synchronize(ctx), errorOf(gpucore.UploadContext(ctx, r.stream, []int{1}))} {
		refused(t, err, gpucore.ErrInterrupted, "the user left")
		equal(t, errors.Is(err, context.Canceled), true)
		equal(t, errors.Is(err, cause), true)
	}
}
