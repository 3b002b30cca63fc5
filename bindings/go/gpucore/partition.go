package gpucore

// #include "bridge.h"
import "C"

import "unsafe"

// Partition is a share of a GPU's SMs, a CUDA green context. Name it in [StreamOptions] to run kernels on it.
type Partition struct{ handle[C.gpucore_partition] }

func (p *Partition) raw() C.gpucore_partition { return handleOf(p).get() }

// PartitionRequest says how large a partition should be. Make one with [SMs], [Percent] or [Rest].
type PartitionRequest struct{ raw C.gpucore_partition_request }

func (r PartitionRequest) toC() C.gpucore_partition_request { return r.raw }

// SMs asks for at least count SMs.
func SMs(count int) PartitionRequest {
	return PartitionRequest{C.gpucore_partition_request{C.GPUCORE_PARTITION_SMS, C.double(count)}}
}

// Percent asks for that share of the device's SMs. It rounds up, unless shares that sum to at most 100 would
// then not fit.
func Percent(percent float64) PartitionRequest {
	return PartitionRequest{C.gpucore_partition_request{C.GPUCORE_PARTITION_PERCENT, C.double(percent)}}
}

// Rest asks for all the SMs that no other partition has.
func Rest() PartitionRequest {
	return PartitionRequest{C.gpucore_partition_request{kind: C.GPUCORE_PARTITION_REST}}
}

// Partition makes one partition for each request, or none at all. Open partitions share no SM, also when they
// come from separate calls. Plain streams still use every SM.
func (c *Context) Partition(requests ...PartitionRequest) ([]*Partition, error) {
	rawRequests, raw := mapSlice(requests, PartitionRequest.toC), make([]C.gpucore_partition, len(requests))
	err := check(C.gpucore_partition_create(
		c.raw(), unsafe.SliceData(rawRequests), C.uint64_t(len(requests)), unsafe.SliceData(raw)), c)
	if err != nil {
		return nil, err
	}
	return mapSlice(raw, own[Partition]), nil
}

// Close gives the SMs back, once the partition's streams and graphs are closed too.
func (p *Partition) Close() error { return handleOf(p).close() }

// SMCount returns how many SMs were granted. Requests round to the hardware's groups.
func (p *Partition) SMCount() (int, error) {
	info := C.gpucore_partition_info{struct_size: C.sizeof_gpucore_partition_info}
	err := check(C.gpucore_partition_get_info(p.raw(), &info), p)
	return int(info.sm_count), err
}

// Native returns the CUgreenCtx, which is valid until Close.
func (p *Partition) Native() (uintptr, error) {
	info := C.gpucore_partition_info{struct_size: C.sizeof_gpucore_partition_info}
	return handleOf(p).native(C.gpucore_partition_get_info(p.raw(), &info), &info.native)
}
