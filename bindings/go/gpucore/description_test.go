package gpucore_test

import (
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

type describedObject interface {
	fmt.Stringer
	slog.LogValuer
	io.Closer
}

func withoutID(object fmt.Stringer) string {
	return regexp.MustCompile(`id=\d+`).ReplaceAllString(object.String(), "id")
}

func TestObjectsDescribeThemselves(t *testing.T) {
	r := newRig(t)
	device := r.device.Device.String()
	module := use(r.gpu.Compile(scaleSource, nil))(t)
	for want, object := range map[string]describedObject{
		"Context(id, device=" + device + ", name=" + r.device.Name + ")": use(gpucore.Open(gpucore.DefaultDevice))(t),
		"Stream(id, device=" + device + ", priority=0)":                  use(r.gpu.NewStream(nil))(t),
		"Event(id)":                                           use(r.stream.Record())(t),
		"Pool(id, used=0, reserved=0)":                        use(r.gpu.NewPool(nil))(t),
		"Compiler(id, hits=0, misses=0)":                      use(gpucore.NewCompiler(nil))(t),
		"Program(id, kernels=1)":                              use(module.Program())(t),
		"Module(id, kernels=1)":                               module,
		"Kernel(id, name=scale)":                              use(module.Kernel("scale"))(t),
		"Graph(id, launches=0)":                               use(r.stream.Capture(func() error { return nil }))(t),
		"Registration(id, bytes=4096)":                        use(gpucore.Register(r.gpu, make([]byte, 4096), 0))(t),
		"Slice[float32](id, len=3, device=" + device + ")":    use(gpucore.Empty[float32](r.stream, 3))(t),
		"Array[int8](id, shape=[2 3], device=" + device + ")": use(gpucore.EmptyArray[int8](r.stream, 2, 3))(t),
		"Pinned[gpucore.Float16](id, len=5)":                  use(gpucore.AllocatePinned[gpucore.Float16](r.gpu, 5, 0))(t),
	} {
		kind, _, _ := strings.Cut(want, "(")
		equal(t, withoutID(object), want)
		ok(t, object.Close())
		equal(t, object.String(), kind+"(state=closed)")
		equal(t, object.LogValue().String(), "[type="+kind+" state=closed]")
		equal(t, reflect.Zero(reflect.TypeOf(object)).Interface().(fmt.Stringer).String(), kind+"(state=nil)")
	}
	equal(t, must(gpucore.View(gpucore.Host([]int32{1, 2}), 2, 1))(t).String(), "Array[int32](shape=[2 1])")
	values := use(gpucore.Empty[int8](r.stream, 3))(t)
	equal(t, values.Const().String(), strings.Replace(values.String(), "Slice", "Const", 1))
	equal(t, fmt.Sprint(&gpucore.Meter{}, (*gpucore.Tuning)(nil), &gpucore.Partition{}, &gpucore.Slice[int]{}),
		"Meter(state=closed) Tuning(state=nil) Partition(state=closed) Slice[int](state=closed)")
}

func TestALoggedObjectIsAGroupWithTheLeakReportsID(t *testing.T) {
	values := use(gpucore.Empty[byte](newRig(t).stream, 12345))(t)
	var log strings.Builder
	slog.New(slog.NewJSONHandler(&log, nil)).Info("made", "values", values)
	for _, live := range must(gpucore.LiveHandles())(t) {
		if strings.Contains(log.String(), fmt.Sprintf(`"values":{"type":"Slice[uint8]","id":%d,"len":12345,`, live.ID)) {
			return
		}
	}
	t.Errorf("the log is %s", &log)
}
