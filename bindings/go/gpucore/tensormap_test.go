package gpucore_test

import (
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

const storeBoxSource = `
struct Job { CUtensorMap map; int row; };
__device__ void store(const CUtensorMap* map, int row) {
  __shared__ alignas(128) int box[8];
  for (int at = 0; at < 8; ++at) box[at] = at + 1;
  asm volatile("fence.proxy.async; cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
               "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
               :: "l"(map), "r"(0), "r"(row), "r"((unsigned)__cvta_generic_to_shared(box)) : "memory");
}
__global__ void by_value(const __grid_constant__ CUtensorMap map, int row) { store(&map, row); }
__global__ void in_struct(const __grid_constant__ Job job) { store(&job.map, job.row); }`

func TestTensorMapsPassByValueAndInStructs(t *testing.T) {
	r := newHopperRig(t)
	module := use(r.gpu.Compile(storeBoxSource, nil))(t)
	byValue, inStruct := use(module.Kernel("by_value"))(t), use(module.Kernel("in_struct"))(t)
	values := use(gpucore.Zeros[int32](r.stream, 16))(t)
	rows := must(gpucore.View(values, 4, 4))(t)
	boxes := use(gpucore.NewTensorMap(rows, []int{4, 4}, &gpucore.TensorMapOptions{Steps: []int{2, 1}}))(t)
	equal(t, must(boxes.Info())(t).BoxBytes, 32)
	equal(t, withoutID(boxes), "TensorMap(id, box_bytes=32)")

	equal(t, testing.AllocsPerRun(10, func() { ok(t, r.stream.Launch(byValue, oneThread, boxes, 0)) }), 0)
	type job struct {
		Map *gpucore.TensorMap
		Row int32
	}
	ok(t, r.stream.Launch(inStruct, oneThread, job{boxes, 3}))
	holds(t, r.stream, values, 1, 2, 3, 4, 0, 0, 0, 0, 5, 6, 7, 8, 1, 2, 3, 4)

	_, err := gpucore.NewTensorMap(rows, []int{4, 3}, nil)
	refused(t, err, gpucore.ErrArgument, "multiple of 16")
	_, err = gpucore.NewTensorMap(gpucore.Host(make([]int32, 4)), []int{4}, nil)
	refused(t, err, gpucore.ErrArgument, "upload it")
	refused(t, r.stream.Launch(byValue, oneThread, (*gpucore.TensorMap)(nil), 0), gpucore.ErrHandle, "argument 1")
}
